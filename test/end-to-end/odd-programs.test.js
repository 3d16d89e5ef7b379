// Programs that use TF.js in less common ways. Each prints TF.js's own count of tensors, which the ledger must equal.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { native, profileSource, report } from '../support/programs.js';

const COUNT = 'console.log(tf.memory().numTensors);';
const DENSE = (tf, name) =>
  `${tf}.sequential({ layers: [${tf}.layers.dense({ name: '${name}', units: 4, inputShape: [8] })] })`;

function profileCounted(source) {
  const { out, stdout, stderr, status } = profileSource(source);
  assert.equal(status, 0, stderr);
  const result = report(out, '--snapshot', 'exit');
  const rows = result.snapshot.devices.flatMap(({ device, tensors }) => tensors.map((row) => ({ ...row, device })));
  assert.equal(
    rows.reduce((sum, { count }) => sum + count, 0),
    Number(stdout),
  );
  return { ...result, out, row: (name) => rows.find((row) => row.name === name) };
}

test('a backend that is switched in mid-run takes the tensors that it uses along', native, () => {
  const { row, steps, snapshot } = profileCounted(`const tf = require('@tensorflow/tfjs-node-gpu');
require('@tensorflow/tfjs-backend-wasm');
const { nameTensor } = require('tfjs-memlab');
(async () => {
  const model = ${DENSE('tf', 'dense')};
  nameTensor(tf.ones([1000]), 'stays');
  for (const backend of ['tensorflow', 'cpu', 'wasm']) {
    await tf.setBackend(backend);
    tf.tidy(() => void model.predict(tf.ones([2, 8])));
  }
  ${COUNT}
})();`);
  assert.equal(steps, 3);
  assert.equal(row('stays').bytes, 4000);
  assert.equal(row('dense/kernel').bytes, 128);
  assert.notEqual(row('dense/kernel').device, row('stays').device);
  assert.equal(new Set(snapshot.devices.map(({ device }) => device)).size, snapshot.devices.length);
});

test('two copies of TF.js are profiled as one', () => {
  const { row, steps } = profileCounted(`const tf = require('@tensorflow/tfjs');
for (const file of Object.keys(require.cache)) if (file.includes('@tensorflow')) delete require.cache[file];
const other = require('@tensorflow/tfjs');
if (other.Sequential === tf.Sequential) throw new Error('there is one copy');
for (const [copy, model] of [[tf, ${DENSE('tf', 'first')}], [other, ${DENSE('other', 'second')}]]) {
  const optimizer = copy.train.momentum(0.1, 0.9);
  for (let step = 0; step < 2; step++) optimizer.minimize(() => model.apply(copy.ones([2, 8])).sum());
}
${COUNT}`);
  assert.equal(steps, 4);
  for (const name of ['first', 'second']) assert.equal(row(`${name}/kernel/momentum`).role, 'slot');
});

test('concurrent async requests are each a step, and keep their own lines', () => {
  const { row, steps } = profileCounted(`const tf = require('@tensorflow/tfjs');
const model = ${DENSE('tf', 'dense')};
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
async function serve(request) {
  const input = tf.ones([1, 8]);
  await pause(request % 7);
  const output = model.predict(input);
  await pause(request % 3);
  if (request % 2) tf.zeros([5]);
  tf.dispose([input, output]);
}
Promise.all(Array.from({ length: 40 }, (_, request) => serve(request))).then(() => { ${COUNT} });`);
  assert.equal(steps, 40);
  assert.deepEqual([row('zeros').count, row('zeros').site.line], [20, 9]);
});

test('a graph that changes every step, tf.profile and an error in a pass leave the ledger whole', () => {
  const { steps, out } = profileCounted(`const tf = require('@tensorflow/tfjs');
const w = tf.variable(tf.ones([4]), true, 'w');
const optimizer = tf.train.adam();
const train = (depth) => optimizer.minimize(() => {
  let y = tf.ones([depth, 4]);
  for (let layer = 0; layer < depth; layer++) y = layer % 3 ? y.mul(w) : y.add(w).tanh();
  if (depth === 13) throw new Error('unlucky');
  return y.sum();
});
for (let depth = 1; depth <= 30; depth++) try { train(depth); } catch {}
tf.profile(() => train(2)).then(() => { ${COUNT} });`);
  assert.equal(steps, 30);
  assert.equal(report(out).snapshot.step, 29);
});

test('a model that is saved, loaded and trained on keeps its names', () => {
  const { row } = profileCounted(`const tf = require('@tensorflow/tfjs');
(async () => {
  const model = ${DENSE('tf', 'dense')};
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  const batch = [tf.ones([2, 8]), tf.ones([2, 4])];
  await model.trainOnBatch(...batch);
  let saved;
  await model.save(tf.io.withSaveHandler(async (artifacts) => { saved = artifacts; return {}; }), { includeOptimizer: true });
  const loaded = await tf.loadLayersModel(tf.io.fromMemory(saved));
  model.dispose();
  await loaded.trainOnBatch(...batch);
  ${COUNT}
})();`);
  assert.deepEqual(
    [row('dense/kernel').count, row('dense/kernel/m').role, row('dense/kernel/m').bytes],
    [1, 'slot', 128],
  );
});
