// The planned peak against that of a real run of the same script.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { cli, fixtures, native, project, report } from '../support/programs.js';
import { plan } from './plans.js';

const TRAIN = path.join(fixtures, 'plan', 'train.cjs');

function assertMatchesRun(cwd, words) {
  const out = path.join(project(), 'out');
  const run = cli(['run', '--output-dir', out, ...words], { cwd });
  assert.equal(run.status, 0, run.stderr);
  const [{ tensorBytes, categories }] = report(out).snapshot.devices;
  const planned = plan(words, cwd);
  const [point] = planned.points;
  assert.ok(Math.abs(point.peakBytes - tensorBytes) <= tensorBytes / 1000, `${point.peakBytes} for ${tensorBytes}`);
  for (const [category, bytes] of Object.entries(categories)) {
    assert.ok(Math.abs(point.categories[category] - bytes) <= tensorBytes / 100, category);
  }
  return planned;
}

const CASES = {
  'an MLP whose validation is the peak': '--model mlp --width 16 --samples 403 --validation 3001 --batch-size 50',
  'a CNN with batch norm': '--model cnn --steps 5',
  'a U-Net': '--model unet --optimizer rmsprop',
  'an LSTM and a simple RNN': '--model lstm --size 6 --width 16',
  'a bidirectional GRU over an embedding': '--model gru --size 6 --width 16',
  'an attention block': '--model attention',
};
for (const [name, args] of Object.entries(CASES)) {
  test(name, native, () => assertMatchesRun(project(), [TRAIN, ...args.split(' ')]));
}

for (const [backend, model] of [
  ['cpu', 'cnn'],
  ['cpu', 'attention'],
  ['wasm', 'mlp'],
]) {
  test(`${model} on the ${backend} backend, with its limits stated`, () => {
    const { warnings } = assertMatchesRun(project(), [TRAIN, '--model', model, '--size', '8', '--backend', backend]);
    assert.match(warnings.join(), new RegExp(`a plan for the ${backend} backend`));
  });
}

test('fitDataset with a validation set, on images decoded from files', native, () => {
  const cwd = project({
    'train.mjs': `import tf from '@tensorflow/tfjs-node-gpu';
      const png = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC', 'base64');
      const load = (label) => tf.tidy(() => ({
        xs: tf.image.resizeBilinear(tf.node.decodeImage(png), [48, 48]).div(255),
        ys: tf.oneHot(label % 4, 4),
      }));
      const data = (count, batch) => tf.data.array([...Array(count).keys()]).map(load).batch(batch);
      const model = tf.sequential({ layers: [
        tf.layers.conv2d({ filters: 8, kernelSize: 3, inputShape: [48, 48, 3] }),
        tf.layers.globalAveragePooling2d({}),
        tf.layers.dense({ units: 4, activation: 'softmax' }),
      ] });
      model.compile({ optimizer: 'adam', loss: 'categoricalCrossentropy' });
      await model.fitDataset(data(22, 4), { epochs: 2, validationData: data(100, 32), verbose: 0 });`,
  });
  const { points, warnings } = assertMatchesRun(cwd, ['train.mjs']);
  assert.deepEqual([points[0].phase, points[0].updates, warnings], ['forward', 2, []]);
});

test("a GAN's loop, whose generator trains at every fourth step", native, () => {
  const cwd = project({
    'gan.cjs': `const tf = require('@tensorflow/tfjs-node-gpu');
      const weights = (...shape) => tf.variable(tf.randomNormal(shape));
      const [maker, judge] = [weights(16, 512), weights(512, 1)];
      const [forMaker, forJudge] = [tf.train.adam(), tf.train.adam()];
      const score = (count) => tf.randomNormal([count, 16]).matMul(maker).tanh().matMul(judge).mean();
      for (let turn = 1; turn <= 40; turn++) {
        forJudge.minimize(() => score(8), false, [judge]);
        if (turn % 4 === 0) forMaker.minimize(() => score(256), false, [maker]);
      }`,
  });
  const { warnings } = assertMatchesRun(cwd, ['gan.cjs']);
  assert.match(warnings.join(), /stopped after \d+ turns of its training loop/);
});

for (const [model, pool] of [
  ['cnn', '128MiB'],
  ['mlp', '96MiB'],
]) {
  test(`the batch that is promised for ${model} trains under that limit`, native, () => {
    const cwd = project();
    const script = (batch) => [TRAIN, '--model', model, '--batch-size', batch];
    const { largestBatch, points } = plan(['--memory', pool, ...script('{batch}')], cwd);
    assert.equal(points.find(({ batch }) => batch === largestBatch + 1).fits, false);
    const run = cli(['run', '--memory-limit', pool, ...script(String(largestBatch))], { cwd });
    assert.equal(run.status, 0, run.stderr);
    assert.match(run.stdout, /^loss \d/);
  });
}
