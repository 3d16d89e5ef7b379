import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { inBrowser } from '../support/browser.js';
import { fixtures, project } from '../support/programs.js';
import { ask, eventually, metricsOf, startCli } from './watching.js';

test('run --watch follows a page and its worker while they run', inBrowser, async () => {
  const dir = project({
    'tf.js': readFileSync(path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs', 'dist', 'tf.min.js')),
    'page.html': `<script src="tf.js"></script><script>tf.setBackend('cpu'); tf.zeros([250]); new Worker('worker.js');</script>`,
    'worker.js': `importScripts('tf.js');\ntf.setBackend('cpu');\nsetInterval(() => tf.zeros([100_000]), 20);`,
  });
  const run = startCli(['run', '--watch', 'page.html'], { cwd: dir });
  const [, url] = await run.says('stderr', /watching at (\S+)\n/);
  await run.says('stderr', /(leak|growing) at ~?worker\.js:3, in worker 1\b.* a second/);
  const metrics = await eventually(async () => {
    const found = await metricsOf(url);
    return found['processes{state="running"}'] === 2 && found;
  });
  assert.equal(metrics['tensor_bytes{device="cpu",category="anonymous"}'] % 400_000, 1000);
  assert.match((await ask(url)).body, /<section id="live".*>page<.*>worker 1</s);
  await run.stop();
});
