// tfjs-memlab/browser inside a page, with no driver.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { serveFolder } from '../../dist/src/node/page/local-server.js';
import { inPlainTab } from '../../scripts/page-site.mjs';
import { firefoxCommand } from '../../scripts/test-tools/firefox.mjs';
import { assertMatchesMeter, site, withBrowser } from '../support/pages.js';
import { cli, report, root } from '../support/programs.js';

const { exports, unpkg } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));

/** Its lines 7 and 15 leak. */
const APP = `async function app(memlab, backend) {
  const meter = meterGpu();
  await tf.setBackend(backend);
  memlab.start();
  const weights = memlab.nameTensor(tf.ones([64, 64]), 'weights');
  for (let frame = 0; frame < 12; frame++) {
    await tf.matMul(weights, weights).data();
    memlab.markStep();
  }
  memlab.snapshot('filled');
  const result = memlab.stop();
  const gpu = { ...meter };
  const { peakBytes, retainedBytes } = memlab.measurePeak(() => tf.tidy(() => weights.square().sum()));
  const clean = await memlab.assertNoLeaks(async () => tf.tidy(() => weights.sum().arraySync()));
  const leaky = await memlab.assertNoLeaks(async () => void weights.neg()).catch((error) => error);
  const facts = { ...result, gpu, measured: [peakBytes, retainedBytes], clean, leaky: [leaky.name, leaky.message] };
  return { result, facts };
}`;
const tags = (...sources) => sources.map((source) => `<script src="${source}"></script>`).join('');
const dir = site({
  'app.js': APP,
  'bundled.js': `${APP}
import * as memlab from 'tfjs-memlab/browser';
app(memlab, 'webgl').then(({ result, facts }) => {
  console.log(JSON.stringify(facts));
  result.download();
});`,
  'bundled.html': `<!doctype html>${tags('tf.min.js', 'meter.js', 'out/bundled.js')}`,
  'tag.html': `<!doctype html>${tags('profiler.js', 'tf.min.js', 'meter.js', 'app.js')}
<script>app(tfjsMemlab, 'cpu').then(({ facts }) => facts, (error) => ({ error: String(error) })).then((facts) => dump(JSON.stringify(facts) + '\\n'));</script>`,
});
cpSync(path.join(root, unpkg), path.join(dir, 'profiler.js'));

function assertFacts(facts, file, capture) {
  assert.equal(facts.error, undefined);
  assert.deepEqual([facts.steps, facts.peakBytes], [12, 13 * 64 * 64 * 4]);
  assert.match(facts.summary, new RegExp(`^  leak at ${file}:7: `, 'm'));
  assert.doesNotMatch(facts.summary, /Warning/);
  assert.deepEqual([facts.measured, facts.clean], [[64 * 64 * 4 + 4, 4], 64 * 64]);
  assert.equal(facts.leaky[0], 'AssertionError');
  assert.match(facts.leaky[1], new RegExp(`^leak at ${file}:15: `, 'm'));
  const rows = report(capture, '--snapshot', 'filled').snapshot.devices[0].tensors;
  assert.deepEqual(
    rows.map(({ name, count }) => [name, count]),
    [
      ['matMul', 12],
      ['weights', 1],
    ],
  );
  assert.match(cli(['leaks', capture], { cwd: dir }).stdout, /> +7 \| +await tf\.matMul/);
}

test('the module and the script are each at most 60 KiB gzipped', () => {
  for (const file of [exports['./browser'].default, unpkg]) {
    const { length } = gzipSync(readFileSync(path.join(root, file)));
    assert.ok(length <= 60 * 1024, `${file} is ${length} bytes`);
  }
});

test('imported into a minified bundle, it records on WebGL, and its download opens', withBrowser, async () => {
  buildSync({
    absWorkingDir: dir,
    entryPoints: ['bundled.js'],
    outdir: 'out',
    bundle: true,
    minify: true,
    sourcemap: true,
  });
  const capture = path.join(dir, 'downloaded.capture');
  const facts = await inPlainTab(dir, 'bundled.html', async (tab, printed) => {
    const [facts, download] = await Promise.all([printed, tab.waitForEvent('download', { timeout: 0 })]);
    await download.saveAs(capture);
    return facts;
  });
  assertFacts(facts, 'bundled\\.js', capture);
  assertMatchesMeter(openProfile(capture), facts.gpu);
});

test('from a script tag, it works in Firefox', { skip: !firefoxCommand() && 'Firefox is not set up' }, async (t) => {
  const profile = path.join(dir, '.firefox');
  mkdirSync(profile);
  // With no names to look up, it can reach only the test's own server.
  const preferences = ['browser.dom.window.dump.enabled', 'network.dns.disabled'];
  writeFileSync(path.join(profile, 'user.js'), preferences.map((name) => `user_pref("${name}", true);\n`).join(''));
  const server = await serveFolder(dir);
  const args = ['--headless', '--no-remote', '--profile', profile, `${server.origin}/tag.html`];
  const options = { detached: true, env: { ...process.env, HOME: profile }, stdio: ['ignore', 'pipe', 'ignore'] };
  const firefox = spawn(firefoxCommand(), args, options);
  t.after(() => {
    process.kill(-firefox.pid, 'SIGKILL');
    server.close();
  });
  let facts;
  for await (const line of createInterface(firefox.stdout)) {
    if (!line.startsWith('{')) continue;
    facts = JSON.parse(line);
    break;
  }
  const capture = path.join(dir, 'firefox.capture');
  writeFileSync(capture, facts.capture ?? '');
  assertFacts(facts, 'app\\.js', capture);
});
