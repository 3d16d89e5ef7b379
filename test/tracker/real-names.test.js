// Names as published models have them: paths that the program spells itself, and weights that only a manifest names.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { layerView } from '../../dist/src/core/views/by-layer.js';
import { layerPath } from '../../dist/src/tracker/hooks/layer-path.js';
import { profileSource, report } from '../support/programs.js';
import { loadTf, rowNamed, track } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');

test("a layer's path says each of its models once", () => {
  const cases = [
    [null, 'gpt/wte', 'gpt/wte'],
    ['backbone', 'conv1', 'backbone/conv1'],
    ['encoder', 'encoder', 'encoder/encoder'],
    ['net', 'network/conv', 'net/network/conv'],
    ['gpt/h/0', 'gpt/h/0/ln_1', 'gpt/h/0/ln_1'],
    ['gpt/h/0/model1', 'gpt/h/0/mlp/c_fc', 'gpt/h/0/mlp/c_fc'],
    ['gpt/h/0/block', 'gpt/h/0/ln_1', 'gpt/h/0/block/ln_1'],
    ['teacher/gpt/h/0', 'gpt/h/0/ln_1', 'teacher/gpt/h/0/ln_1'],
    ['gpt/h/0/attn', 'attn/proj', 'gpt/h/0/attn/proj'],
  ];
  for (const [parent, name, path] of cases) assert.equal(layerPath(parent, name), path);
});

test("a GPT's layers keep their own names, and its groups are its blocks", async () => {
  const stack = (name, ...layers) => {
    const inputs = tf.input({ shape: [4] });
    return tf.model({ name, inputs, outputs: layers.reduce((x, layer) => layer.apply(x), inputs) });
  };
  const dense = (name) => tf.layers.dense({ name, units: 4 });
  const norm = (name) => tf.layers.layerNormalization({ name });
  const mlp = (name) => stack(undefined, dense(`${name}/c_fc`), dense(`${name}/c_proj`));
  const block = (name) => stack(name, norm(`${name}/ln_1`), norm(`${name}/ln_2`), mlp(`${name}/mlp`));
  const profile = await track(() => {
    const model = stack('gpt', block('gpt/h/0'), block('gpt/h/1'));
    tf.tidy(() => void model.predict(tf.ones([2, 4])));
  });
  const viewIn = (order) => layerView(profile, profile.snapshot('last'), order);
  const namesOf = (rows) => rows.map(({ name }) => name);
  const inBlock = ['ln_1', 'ln_2', 'mlp/c_fc', 'mlp/c_proj'];
  const { layers, groups } = viewIn('forward');
  assert.deepEqual(
    namesOf(layers),
    [0, 1].flatMap((at) => inBlock.map((name) => `gpt/h/${at}/${name}`)),
  );
  assert.deepEqual(namesOf(groups), ['gpt/h', 'gpt/h/0', 'gpt/h/0/mlp', 'gpt/h/1', 'gpt/h/1/mlp']);
  assert.deepEqual(
    viewIn('size').layers.map(({ bytes }) => bytes),
    [80, 80, 80, 80, 32, 32, 32, 32],
  );
});

test('each way to load a manifest gives parameters with its names, and is put back', async () => {
  const before = { ...tf.io };
  const specOf = (name) => ({ name, shape: [2, 3], dtype: 'float32' });
  const manifestOf = (name) => [{ paths: ['shard'], weights: [specOf(name)] }];
  const profile = await track(async () => {
    tf.io.decodeWeights(new ArrayBuffer(24), [specOf('decoded/filters')]);
    await tf.io.decodeWeightsStream(new Blob([new ArrayBuffer(24)]).stream(), [specOf('streamed/filters')]);
    const loader = tf.io.weightsLoaderFactory(async () => [new ArrayBuffer(24)]);
    await loader(manifestOf('read/filters'));
    await assert.rejects(loader(manifestOf('read/filters'), '', ['absent']), /Could not find weights/);
    const fetched = [{ paths: [''], weights: [specOf('fetched/filters')] }];
    await tf.io.loadWeights(fetched, `data:,${'x'.repeat(24)}`);
  });
  for (const layer of ['decoded', 'streamed', 'read', 'fetched']) {
    const row = rowNamed(profile.at('exit'), `${layer}/filters`);
    assert.deepEqual([row.category, row.role, row.layer, row.bytes], ['parameter', 'frozen', layer, 24]);
  }
  assert.deepEqual({ ...tf.io }, before);
});

test("face-api's weights are parameters, though they are the program's first tensors", () => {
  const { out, stdout, stderr, status } = profileSource(`const tf = require('@tensorflow/tfjs');
const faceapi = require('@vladmandic/face-api/dist/face-api.node-wasm.js');
const net = faceapi.nets.tinyFaceDetector;
tf.setBackend('cpu')
  .then(() => net.loadFromDisk('node_modules/@vladmandic/face-api/model'))
  .then(() => console.log(tf.memory().numBytes));`);
  assert.equal(status, 0, stderr);
  const [{ categories, tensors }] = report(out).snapshot.devices;
  assert.equal(categories.parameter, Number(stdout));
  assert.equal(tensors.find(({ name }) => name === 'conv0/filters').site.line, 5);
});
