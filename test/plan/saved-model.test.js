import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cli, project } from '../support/programs.js';
import { loadTf } from '../support/tracking.js';
import { assertRefused, plan } from './plans.js';

const tf = loadTf('@tensorflow/tfjs');
const topologyOf = (...layers) => tf.sequential({ layers }).toJSON(null, false);
const SEGMENTER = topologyOf(
  tf.layers.conv2d({ filters: 8, kernelSize: 1, inputShape: [null, null, 3], useBias: false }),
);
const saved = (modelTopology, rest) => JSON.stringify({ format: 'layers-model', modelTopology, ...rest });

test('open dimensions are filled in, for inference and for training', () => {
  const cwd = project({ 'net/model.json': `\ufeff${saved(SEGMENTER)}` });
  assertRefused(['net/model.json'], cwd, /open dimensions.*\{size\},\{size\},3/);
  assertRefused(['net', '--input-shape', '8,8,4'], cwd, /does not suit the model/);
  const [inference] = plan(['net', '--inference', '--input-shape', '1000x2000x3', '--batch', '100'], cwd).points;
  const pixels = 100 * 1000 * 2000;
  assert.ok(Math.abs(inference.peakBytes - 4 * pixels * (3 + 8)) < 1024, 'the input and the output');
  const args = [
    'net/model.json',
    '--size',
    '64,128',
    '--memory',
    '8GiB',
    '--optimizer',
    'momentum',
    '--loss',
    'mean_absolute_error',
  ];
  const { sizes, points, largestBatch } = plan(args, cwd);
  assert.equal(largestBatch, sizes[1].largestBatch);
  assert.equal(Math.round(sizes[0].largestBatch / sizes[1].largestBatch), 4);
  assert.ok(Math.abs(points.at(-1).categories.optimizer - 4 * 3 * 8) <= 8);
});

test('the optimizer and the loss that were saved are used, and assumed ones are said to be', () => {
  const topology = topologyOf(tf.layers.dense({ units: 1000, inputShape: [10], activation: 'softmax' }));
  const trainingConfig = {
    loss: 'sparse_categorical_crossentropy',
    optimizer_config: { class_name: 'SGD', config: { learningRate: 0.1 } },
  };
  const cwd = project({ 'trained.json': saved(topology, { trainingConfig }), 'bare.json': JSON.stringify(topology) });
  assert.match(cli(['plan', 'trained.json'], { cwd }).stdout, /training with SGD and sparseCategoricalCrossentropy,/);
  assert.match(cli(['plan', 'bare.json'], { cwd }).stdout, /adam and meanSquaredError \(assumed/);
});

test('a custom layer is registered by --require', () => {
  const topology = topologyOf(tf.layers.activation({ activation: 'relu', inputShape: [4] }));
  const cwd = project({
    'model.json': saved(topology).replace('"Activation"', '"Twice"'),
    'twice.cjs': `const tf = require('@tensorflow/tfjs');
      tf.serialization.registerClass(class extends tf.layers.Layer {
        static className = 'Twice';
        call([x]) { return tf.concat([x, x], 1); }
      });`,
  });
  assertRefused(['model.json'], cwd, /Unknown layer: Twice.*--require/);
  const { peakBytes } = plan(['model.json', '--inference', '--batch', '1000', '--require', 'twice.cjs'], cwd);
  assert.ok(Math.abs(peakBytes - 1000 * 4 * (4 + 8)) < 64);
});

test('a graph model that works out a shape with ops is planned for inference', () => {
  const constant = (name) => ({ name, op: 'Const', attr: { value: { tensor: {} }, dtype: { type: 'DT_INT32' } } });
  const shape = { dim: [{ size: '-1' }, { size: '16' }, { size: '16' }] };
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: { type: 'DT_FLOAT' }, shape: { shape } } },
    ...['zero', 'one', 'rest'].map(constant),
    { name: 'shape', op: 'Shape', input: ['x'] },
    { name: 'batch', op: 'StridedSlice', input: ['shape', 'zero', 'one', 'one'], attr: {} },
    { name: 'target', op: 'ConcatV2', input: ['batch', 'rest', 'axis'], attr: { N: { i: '2' } } },
    constant('axis'),
    { name: 'flat', op: 'Reshape', input: ['x', 'target'] },
    { name: 'out', op: 'Relu', input: ['flat'] },
  ];
  const weights = ['zero', 'one', 'rest', 'axis'].map((name) => ({
    name,
    shape: name === 'axis' ? [] : [1],
    dtype: 'int32',
  }));
  const cwd = project({
    'model.json': JSON.stringify({
      modelTopology: { node, versions: {} },
      weightsManifest: [{ paths: ['w.bin'], weights }],
    }),
    'w.bin': Buffer.from(Int32Array.of(0, 1, 256, 0).buffer),
  });
  const { peakBytes, warnings } = plan(['model.json', '--batch', '5000'], cwd);
  assert.ok(Math.abs(peakBytes - 2 * 5000 * 256 * 4) < 256);
  assert.deepEqual(warnings, []);
  assertRefused(['model.json', '--optimizer', 'adam'], cwd, /a graph model is planned for inference/);
});

test('a file that is not a model gets a clear error', () => {
  const cwd = project({ 'cut.json': saved(SEGMENTER).slice(0, 50), 'other.json': '[1]', 'null.json': 'null' });
  assertRefused(['absent.json'], cwd, /absent.json: no such file/);
  assertRefused(['cut.json'], cwd, /cannot be read as JSON/);
  for (const name of ['other.json', 'null.json']) assertRefused([name], cwd, /not a TF.js model/);
});
