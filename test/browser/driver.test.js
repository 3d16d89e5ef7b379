// How a page's run begins and ends, and what it reaches.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { findBrowser } from '../../dist/src/node/page/find-browser.js';
import { serveFolder } from '../../dist/src/node/page/local-server.js';
import { inPlainTab } from '../../scripts/page-site.mjs';
import { pageOf, profilePage, profilesIn, site, withBrowser } from '../support/pages.js';
import { cliPath, environment } from '../support/programs.js';

/** One line that leaks `count` tensors. */
const leak = (count) => `await tf.setBackend('cpu'); for (let i = 0; i < ${count}; i++) tf.ones([4]).dataSync();`;
const browserWith = (flag) => `#!/bin/sh\nexec ${JSON.stringify(findBrowser())} "$@" ${flag}\n`;

const dir = site({
  'first.html': pageOf(`${leak(10)}\nlocation.href = 'second.html';`),
  'second.html': pageOf(`${leak(11)}
const message = (from) => new Promise((resolve) => { from.onmessage = resolve; });
for (const src of ['frame.html?same', \`http://localhost:\${location.port}/frame.html?other\`]) {
  const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src }));
  await message(window);
  frame.remove();
}
const terminated = new Worker('worker.js?terminated');
await message(terminated);
terminated.terminate();
await message(new Worker('worker.js?closes'));
await message(new SharedWorker('worker.js?shared').port);
navigator.serviceWorker.register('worker.js?service');
await message(new BroadcastChannel('service'));
open('frame.html?tab');
await message(window);
debugger;
alert('a dialog');
console.log('%c%s, %d times', 'color: red', 'formatted', 2, { field: 'text' }, [1, 2]);
console.error('an escape: \\u001b[2J');
close();`),
  'frame.html': pageOf(`${leak(12)}\n(opener ?? parent).postMessage('done', '*');\nif (opener) close();`),
  'worker.js': `importScripts('tf.min.js'); const done = (async () => { ${leak(13)} })();
onconnect = ({ ports }) => done.then(() => ports[0].postMessage('done'));
done.then(() => location.search === '?service' && new BroadcastChannel('service').postMessage('done'));
done.then(() => { self.postMessage?.('done'); if (location.search === '?closes') close(); });`,
  'endless.html': pageOf(`await tf.setBackend('cpu');
for (let i = 0; ; i++) { tf.ones([4]).dataSync(); if (i === 50) console.log('looping'); }`),
  'seeded.html': pageOf(`const [values, memory] = [{}, {}];
for (const backend of ['webgl', 'webgpu']) {
  await tf.setBackend(backend);
  const dense = (units, seed) => tf.layers.dense({ inputShape: [40], units, kernelInitializer: tf.initializers.heNormal({ seed }) });
  const model = tf.sequential({ layers: [dense(40, 1), dense(2, 2)] });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  const data = [40, 2].map((columns) => tf.randomUniform([256, columns], 0, 1, 'float32', columns));
  const { history } = await model.fit(...data, { batchSize: 128, epochs: 2, shuffle: false });
  memory[backend] = tf.memory();
  // Once the product has taken the small tensor to the GPU, its exp runs there too, and rounds otherwise.
  const [large, small] = [[100, 100], [100]].map((shape) => tf.randomUniform(shape, 0, 9, 'float32', 1));
  const outputs = tf.tidy(() => [large.mul(small), small.exp()]);
  values[backend] = [history.loss, await model.getWeights()[2].array(), await outputs[1].array()];
  tf.dispose([data, large, small, outputs]);
}
console.log(JSON.stringify({ values, memory, globals: Object.keys(window).filter((name) => /memlab/i.test(name)) }));
close();`),
  'no-tfjs.html': '<!doctype html><script>close()</script>',
  'no-webgl.html': pageOf("if (!(await tf.setBackend('webgl'))) close();"),
  'crash.html': pageOf(`${leak(10)}
await new Promise((resolve) => setTimeout(resolve, 1000));
for (const hoard = []; ; ) hoard.push(new Array(1e6).fill(0.5));`),
  'without-webgl': browserWith('--disable-gpu --disable-software-rasterizer'),
  'with-small-heap': browserWith('--js-flags=--max-old-space-size=128'),
  'not-a-browser': '#!/bin/sh\necho "cannot open the display" >&2\nexit 1\n',
});
for (const program of ['without-webgl', 'with-small-heap', 'not-a-browser']) chmodSync(path.join(dir, program), 0o755);

const messagesIn = (stderr) => stderr.split('\n').filter((line) => line.startsWith('tfjs-memlab: '));

function assertOneMessage({ status, stderr }, expectedStatus, message) {
  assert.equal(status, expectedStatus, stderr);
  assert.equal(messagesIn(stderr).length, 1, stderr);
  assert.match(messagesIn(stderr)[0], message);
}

function start(args, env) {
  return spawn(process.execPath, [cliPath, ...args], { cwd: dir, env: environment(env), detached: true });
}

test('each page, frame and worker has a whole capture, however it ends', withBrowser, () => {
  const run = profilePage(dir, ['run', 'first.html']);
  assert.equal(run.status, 0, run.stderr);
  const found = Object.entries(profilesIn(run.out)).map(([name, { recording, leaks }]) => [
    name,
    [recording.run.page.context, recording.end.exitCode, leaks.findings[0]?.tensors, leaks.findings[0]?.site.line],
  ]);
  assert.equal(run.stderr.match(/^Report: /gm).length, found.length);
  assert.deepEqual(Object.fromEntries(found), {
    'first.html': ['page', 0, 10, 2],
    'second.html': ['page', 0, 11, 2],
    'frame.html?same': ['frame', 0, 12, 2],
    'frame.html?other': ['frame', 0, 12, 2],
    'frame.html?tab': ['page', 0, 12, 2],
    'worker.js?service': ['worker', 0, 13, 1],
    'worker.js?terminated': ['worker', 0, 13, 1],
    'worker.js?closes': ['worker', 0, 13, 1],
    'worker.js?shared': ['worker', 0, 13, 1],
  });
  assert.equal(run.stdout, "alert: a dialog\nformatted, 2 times { field: 'text' } [ 1, 2 ]\nan escape: \\u001b[2J\n");
});

test("Ctrl-C ends a loop that never yields, with a verdict, and leaves no browser's files", withBrowser, async () => {
  const temporary = path.join(dir, 'tmp');
  mkdirSync(temporary);
  const child = start(['leaks', '--format', 'json', '--output-dir', 'stopped', 'endless.html'], { TMPDIR: temporary });
  child.stderr.on('data', (chunk) => String(chunk).includes('looping') && process.kill(-child.pid, 'SIGINT'));
  const [stdout, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  const [{ site: where, tensors, evidence }] = JSON.parse(stdout).findings;
  assert.deepEqual([status, where.line, tensors > 50], [1, 3, true]);
  assert.ok(evidence.lost > 0 && evidence.lost === evidence.checked, 'the lost tensors were taken for stored ones');
  assert.deepEqual(readdirSync(temporary), []);
});

test("a page's results are the same with and without the profiler and the memory saver", withBrowser, async () => {
  const run = profilePage(dir, ['run', 'seeded.html']);
  const plain = await inPlainTab(dir, 'seeded.html');
  assert.deepEqual(run.printed, [plain]);
  assert.match(run.stderr, /^seeded\.html: 8 steps on the webgl and webgpu backends/m);
  const saved = profilePage(dir, ['run', '--save-memory', 'seeded.html']);
  assert.deepEqual(saved.printed[0].values, plain.values);
  assert.ok(profilesIn(saved.out)['seeded.html'].recording.saver.kernels > 0);
});

test('a browser that is missing, or does not start, gets one message and leaves no folder', () => {
  for (const [args, env, message] of [
    [[], { PATH: dir }, /found no browser\. Install Chrome/],
    [['--browser', 'missing'], {}, /there is no browser at missing/],
    [['--browser', 'not-a-browser'], {}, /did not start: cannot open the display/],
  ]) {
    if (process.platform === 'linux')
      assertOneMessage(profilePage(dir, ['run', ...args, 'first.html'], { env }), 2, message);
  }
  assertOneMessage(profilePage(dir, ['run', 'missing.html?x=1']), 2, /there is no page missing\.html$/);
  assertOneMessage(profilePage(dir, ['run', '--headed', 'worker.js']), 2, /--headed .* for a page/);
  assert.ok(!existsSync(path.join(dir, 'memprofiles')));
});

test('a page that fails to load gets one message', withBrowser, async (t) => {
  const server = await serveFolder(dir);
  t.after(server.close);
  const child = start(['run', `${server.origin}/missing.html`]);
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  assertOneMessage({ status, stderr }, 2, /the page failed to load: the server answered 404/);
  assert.ok(!existsSync(path.join(dir, 'memprofiles')));
});

test('a page with no TF.js gets one message, and does not pass for clean', withBrowser, () => {
  const run = profilePage(dir, ['leaks', 'no-tfjs.html']);
  assert.equal(run.status, 2);
  assert.match(run.stderr, /nothing was recorded: the page never loaded TF\.js/);
  assert.match(run.stdout, /^Leaks: inconclusive/);
});

test('a browser with no WebGL gets one message', withBrowser, () => {
  const run = profilePage(dir, ['run', '--browser', 'without-webgl', 'no-webgl.html']);
  assertOneMessage(run, 0, /nothing was recorded: .*the webgl backend did not start/i);
});

test('a crashed tab gets one message, and what it recorded is kept', withBrowser, () => {
  const run = profilePage(dir, ['run', '--browser', 'with-small-heap', 'crash.html']);
  assertOneMessage(run, 1, /the tab crashed/);
  const { leaks, recording } = profilesIn(run.out)['crash.html'];
  assert.equal(leaks.findings[0].tensors, 10);
  assert.match(recording.end.error, /the tab crashed/);
});
