import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, fixtures, native, node, profileSource, project, report } from '../support/programs.js';
import { REQUIRE_TF } from '../support/snippets.js';

test('the loss and the output of a CNN are the same with and without the profiler', native, () => {
  const out = project();
  const args = [path.join(fixtures, 'cnn.mjs'), '--steps', '3', '--batch-size', '8'];
  const plain = node(args);
  const profiled = node([...args, '--profile', '1', '--profile-dir', out]);
  assert.match(plain.stdout, /^loss \d\.\d+\n$/);
  assert.deepEqual([profiled.status, profiled.stdout], [0, plain.stdout]);

  const text = readFileSync(path.join(out, 'memprofile.txt'), 'utf8');
  assert.match(text, /^dense\/kernel\.grad +\(9216, 128\) +4\.50M /m);
  assert.match(text, /^Storage on cpu\n[\s\S]*^Total Tensors: \d+\s+Used Memory: .*\nThe allocated memory on cpu: \d/m);
  for (const label of ['initial', 'forward', 'backward', 'peak', 'last', 'step:2']) {
    const [device] = report(out, '--snapshot', label).snapshot.devices;
    assert.ok(device.allocatedBytes > 0 && device.allocatedSource, label);
    assert.equal(
      device.gap.reduce((sum, { bytes }) => sum + bytes, 0),
      device.allocatedBytes - device.tensorBytes,
    );
  }
});

test('a program sees the same counters, errors and objects, and ends the same way', () => {
  const dir = project({
    'a.cjs': `${REQUIRE_TF}
const x = tf.tensor([1, 2]);
console.log(x, tf.variable(x), Reflect.ownKeys(x), tf.memory().numTensors, Error.stackTraceLimit);
for (const key in {}) console.log(key);
try { tf.matMul(x, x); } catch (error) { console.log(error.message); }
console.log(tf.engine().state.scopeStack.length, process.listenerCount('SIGINT'));
throw new Error('the end');`,
  });
  const plain = node(['a.cjs'], { cwd: dir });
  const profiled = cli(['run', 'a.cjs'], { cwd: dir });
  assert.deepEqual([profiled.status, profiled.stdout], [1, plain.stdout]);
  assert.match(profiled.stderr, /exited with code 1: the end/);
});

test('the profiler keeps no tensor alive', () => {
  const { stdout } = profileSource(
    `${REQUIRE_TF}
require('node:v8').setFlagsFromString('--expose-gc');
const gc = require('node:vm').runInNewContext('gc');
for (let turn = 0; turn < 50; turn++) tf.neg(tf.zeros([2 ** 20]));
gc();
gc();
console.log(process.memoryUsage().arrayBuffers);`,
  );
  assert.ok(Number(stdout) < 40 * 2 ** 20, `${stdout} of 400 MiB are still held`);
});

test("the peak of a large LSTM is within 3% of the kernel's own figure", {
  skip: native.skip || process.platform !== 'linux',
}, (t) => {
  const { out, stdout } = profileSource(
    `const tf = require('@tensorflow/tfjs-node-gpu');
const fs = require('node:fs');
const { snapshot } = require('tfjs-memlab');
const status = (field) => 1024 * Number(fs.readFileSync('/proc/self/status', 'utf8').match(field + ':\\\\s*(\\\\d+)')[1]);
const model = tf.sequential({ layers: [tf.layers.lstm({ units: 64, inputShape: [20, 16], recurrentInitializer: 'glorotUniform' })] });
model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
const train = async (size, before) => {
  const batch = tf.tidy(() => [tf.fill([size, 20, 16], 0.5), tf.fill([size, 64], 0.5)]);
  before?.();
  await model.trainOnBatch(...batch);
  tf.dispose(batch);
};
(async () => {
  for (let warmUp = 0; warmUp < 3; warmUp++) await train(256);
  let rss;
  await train(4096, () => { snapshot('before'); rss = status('VmRSS'); });
  console.log(status('VmHWM') - rss);
})();`,
    { env: { MALLOC_MMAP_THRESHOLD_: '65536' } },
  );
  const bytesAt = (label) => report(out, '--snapshot', label).snapshot.devices[0].tensorBytes;
  const ratio = (bytesAt('peak') - bytesAt('before')) / Number(stdout);
  t.diagnostic(`ledger / kernel = ${ratio.toFixed(4)}, of ${Number(stdout)} bytes`);
  assert.ok(Math.abs(ratio - 1) < 0.03, `the ledger is ${ratio} of the kernel's figure`);
});
