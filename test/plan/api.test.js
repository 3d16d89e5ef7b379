import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { plan } from '../../dist/src/index.js';
import { native, profileSource, report } from '../support/programs.js';
import { loadTf, requireFixture, track } from '../support/tracking.js';

const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
const models = requireFixture('./plan/models.cjs')(tf);
const valuesOf = (model) => model.getWeights().map((weight) => Array.from(weight.dataSync()));

for (const backend of ['tensorflow', 'cpu']) {
  describe(`on the ${backend} backend`, backend === 'cpu' ? {} : native, () => {
    for (const kind of ['cnn', 'attention']) {
      test(`the plan of ${kind} is the peak of real training`, async () => {
        await tf.setBackend(backend);
        tf.disposeVariables();
        const { model, sample, target, loss } = models[kind]({ size: 8 });
        model.compile({ optimizer: 'adam', loss });
        const planned = plan(model, { shape: [16, ...sample] }).peakBytes;
        const real = await track(async () => {
          const batch = [tf.ones([16, ...sample]), tf.ones([16, ...target])];
          for (let step = 0; step < 3; step++) await model.trainOnBatch(...batch);
        });
        const { tensorBytes } = real.at('peak');
        assert.ok(Math.abs(planned - tensorBytes) <= tensorBytes / 1000, `${planned} for ${tensorBytes}`);
        assert.equal(plan(model, { shape: [16, ...sample] }).peakBytes, planned, 'the same once it has its slots');
      });
    }

    test('a model trains on just as its twin that was never planned', async () => {
      await tf.setBackend(backend);
      const [x, y] = [tf.randomNormal([4, 3, 2], 0, 1, 'float32', 1), tf.ones([4, 5])];
      const [planned, twin] = [0, 1].map(() => {
        const seeded = { kernelInitializer: tf.initializers.randomNormal({ seed: 1 }), recurrentInitializer: 'ones' };
        const rnn = tf.layers.lstm({ units: 5, stateful: true, batchInputShape: [4, 3, 2], ...seeded });
        const model = tf.sequential({ layers: [rnn, tf.layers.batchNormalization()] });
        model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
        return model;
      });
      for (const model of [planned, twin]) await model.trainOnBatch(x, y);
      const before = [tf.memory(), planned.optimizer, planned.loss, planned.optimizer.iterations, Float32Array];
      plan(planned, x);
      plan(planned, x, { optimizer: 'rmsprop', loss: 'hinge', accumulate: 2, precision: 'mixed' });
      plan(planned, x, { inference: true });
      assert.throws(() => plan(planned, { shape: [4, 3, 9] }), /at batch 4, the model failed/);
      assert.deepEqual(
        [tf.memory(), planned.optimizer, planned.loss, planned.optimizer.iterations, Float32Array],
        before,
      );
      for (const model of [planned, twin]) await model.trainOnBatch(x, y);
      assert.deepEqual(valuesOf(planned), valuesOf(twin));
    });
  });
}

test('a batch far beyond the machine is found, for a model that is not compiled', () => {
  const { model, sample } = models.unet({ size: 256 });
  const example = { shape: [1, ...sample] };
  const { largestBatch, peakBytes } = plan(model, example, {
    memory: '1TiB',
    optimizer: 'sgd',
    loss: 'binaryCrossentropy',
  });
  assert.ok(largestBatch > 1000 && peakBytes > 0.79 * 2 ** 40 && peakBytes <= 0.8 * 2 ** 40);
  assert.equal(model.optimizer, undefined);
  assert.equal(plan(model, example).points[0].categories.gradient, 0);
  assert.throws(() => plan(model, example, { optimizer: 'sgd' }), /needs an optimizer and a loss/);
  assert.throws(() => plan(model, [[1, 2]]), TypeError);
  assert.throws(() => plan({}, example), TypeError);
});

test('a plan leaves no mark on the profile of the program that makes it', () => {
  const { out, stdout, status, stderr } = profileSource(`const tf = require('@tensorflow/tfjs');
    const model = tf.sequential({ layers: [tf.layers.dense({ units: 4, inputShape: [4] })] });
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    console.log(require('tfjs-memlab').plan(model, { shape: [1e8, 4] }).peakBytes);
    model.trainOnBatch(tf.ones([2, 4]), tf.ones([2, 4]));`);
  assert.equal(status, 0, stderr);
  assert.ok(Number(stdout) > 3.2e9);
  const { steps, snapshot, warnings } = report(out);
  assert.deepEqual([steps, warnings], [1, []]);
  assert.ok(snapshot.devices[0].tensorBytes < 2048);
});
