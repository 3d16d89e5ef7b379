import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { native } from '../support/programs.js';
import { loadTf, rowNamed, track } from '../support/tracking.js';

const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
afterEach(() => tf.disposeVariables());

const BATCH = 16;
const WEIGHT_BYTES = 4 * (3 * 3 * 4 + 4 + (6 * 6 * 4 * 10 + 10));

function cnn() {
  return tf.sequential({
    layers: [
      tf.layers.conv2d({ name: 'conv', filters: 4, kernelSize: 3, inputShape: [8, 8, 1] }),
      tf.layers.flatten({ name: 'flat' }),
      tf.layers.dense({ name: 'dense', units: 10 }),
    ],
  });
}

const OPTIMIZERS = {
  sgd: { make: () => tf.train.sgd(0.1), slots: [], scalars: ['SGD/c'] },
  momentum: { make: () => tf.train.momentum(0.1, 0.9), slots: ['momentum'], scalars: ['Momentum/c', 'Momentum/m'] },
  adagrad: { make: () => tf.train.adagrad(0.1), slots: ['accumulator'], scalars: [] },
  adadelta: { make: () => tf.train.adadelta(), slots: ['accum_grad', 'accum_var'], scalars: [] },
  adam: { make: () => tf.train.adam(), slots: ['m', 'v'], scalars: ['Adam/accBeta1', 'Adam/accBeta2'] },
  adamax: { make: () => tf.train.adamax(), slots: ['m', 'v'], scalars: ['Adamax/accBeta1', 'Adamax/iteration'] },
  rmsprop: { make: () => tf.train.rmsprop(0.1, 0.9, 0.1, 1e-7, true), slots: ['mg', 'momentum', 'rms'], scalars: [] },
};

for (const [name, { make, slots, scalars }] of Object.entries(OPTIMIZERS)) {
  test(`${name}: each category equals the size worked out from the model`, native, async () => {
    const profile = await track(async () => {
      const model = cnn();
      model.compile({ optimizer: make(), loss: 'meanSquaredError' });
      await model.fit(tf.ones([3 * BATCH, 8, 8, 1]), tf.ones([3 * BATCH, 10]), { batchSize: BATCH, verbose: 0 });
    });
    const scalarBytes = 4 * scalars.length;
    const last = profile.at('last');
    assert.equal(profile.steps, 3);
    assert.deepEqual(
      { ...last.categories, anonymous: 0 },
      {
        parameter: WEIGHT_BYTES,
        gradient: 0,
        optimizer: slots.length * WEIGHT_BYTES + scalarBytes,
        activation: 0,
        anonymous: 0,
      },
    );
    assert.equal(profile.at('initial').categories.parameter, WEIGHT_BYTES);
    assert.equal(profile.at('initial').categories.optimizer, scalarBytes);
    assert.equal(profile.at('backward').categories.gradient, WEIGHT_BYTES);

    const named = (role) => last.tensors.filter((row) => row.role === role).map((row) => row.name);
    assert.deepEqual(named('scalar').sort(), scalars);
    assert.deepEqual(
      named('slot').filter((slot) => slot.startsWith('dense/kernel/')),
      slots.map((slot) => `dense/kernel/${slot}`),
    );
    const { category, role, shape, dtype, layer } = rowNamed(profile.at('backward'), 'dense/kernel.grad');
    assert.deepEqual([category, role, shape, dtype, layer], ['gradient', 'weight', [144, 10], 'float32', 'dense']);
  });
}

test('the forward pass ends with the saved activations, charged to the layer that made them', async () => {
  const profile = await track(() => {
    const model = tf.sequential({
      layers: [
        tf.layers.activation({ name: 'first', activation: 'tanh', inputShape: [1000] }),
        tf.layers.activation({ name: 'second', activation: 'sigmoid' }),
      ],
    });
    const x = tf.variable(tf.ones([BATCH, 1000]), true, 'x');
    tf.train.sgd(0.1).minimize(() => model.apply(x).sum());
  });
  const saved = profile.at('forward').tensors.filter((row) => row.role === 'saved' && row.bytes > 4);
  assert.deepEqual(
    saved.map(({ name, layer, bytes }) => [name, layer, bytes]),
    [
      ['first/tanh', 'first', 4000 * BATCH],
      ['second/sigmoid', 'second', 4000 * BATCH],
    ],
  );
  assert.ok(profile.at('peak').tensors.some(({ name }) => name.startsWith('second/') && name.endsWith('.backward')));
});

test('weights are frozen or trainable, and know the models that they are nested in', async () => {
  const profile = await track(async () => {
    const backbone = tf.sequential({
      name: 'backbone',
      layers: [
        tf.layers.dense({ name: 'inner', units: 4, inputShape: [2, 3] }),
        tf.layers.batchNormalization({ name: 'norm' }),
      ],
    });
    backbone.layers[0].trainable = false;
    const model = tf.sequential({ layers: [backbone, tf.layers.gru({ name: 'gru', units: 2 })] });
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    await model.trainOnBatch(tf.ones([2, 2, 3]), tf.ones([2, 2]));
  });
  const facts = (name) => ['role', 'layer'].map((field) => rowNamed(profile.at('last'), name)[field]);
  assert.deepEqual(facts('inner/kernel'), ['frozen', 'backbone/inner']);
  assert.deepEqual(facts('norm/gamma'), ['trainable', 'backbone/norm']);
  assert.deepEqual(facts('norm/moving_mean'), ['frozen', 'backbone/norm']);
  assert.deepEqual(facts('gru/recurrent_kernel'), ['trainable', 'gru']);
});

test('a hand-written loop has its scalars, clipped gradients and inputs labelled from the start', async () => {
  const profile = await track(() => {
    const w = tf.variable(tf.ones([50, 20]), true, 'w');
    const x = tf.ones([4, 50]);
    const optimizer = tf.train.adam();
    for (let step = 0; step < 2; step++) {
      tf.tidy(() => {
        const { grads } = tf.variableGrads(() => x.matMul(w).sum());
        optimizer.applyGradients({ w: grads.w.clipByValue(-1, 1) });
      });
    }
  });
  assert.deepEqual(profile.at('initial').categories, {
    parameter: 4000,
    gradient: 0,
    optimizer: 8,
    activation: 0,
    anonymous: 800,
  });
  assert.deepEqual(profile.at('last').tensors.find((row) => row.role === 'input').shape, [4, 50]);
  const gradients = profile.at('peak').tensors.filter((row) => row.name === 'w.grad');
  assert.equal(gradients.length, 2);
  assert.equal(profile.at('last').categories.gradient, 0);
});

test("a GraphModel's weights are parameters, and its nodes are layers", async () => {
  const float = { type: 1 };
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: float } },
    { name: 'head/w', op: 'Const', attr: { dtype: float } },
    { name: 'head/MatMul', op: 'MatMul', input: ['x', 'head/w'], attr: { T: float } },
    { name: 'head/Relu', op: 'Relu', input: ['head/MatMul'], attr: { T: float } },
  ];
  const profile = await track(async () => {
    const weightSpecs = [{ name: 'head/w', shape: [8, 100], dtype: 'float32' }];
    const artifacts = { modelTopology: { node, versions: {} }, weightSpecs, weightData: new ArrayBuffer(3200) };
    const model = await tf.loadGraphModel(tf.io.fromMemory(artifacts));
    const x = tf.ones([5, 8]);
    for (let call = 0; call < 3; call++) model.execute(x).dispose();
    for (let call = 0; call < 2; call++) (await model.executeAsync(x)).dispose();
  });
  assert.equal(profile.steps, 5);
  assert.equal(profile.at('initial').categories.parameter, 3200);
  assert.equal(rowNamed(profile.at('last'), 'head/w').role, 'frozen');
  const { category, layer, bytes } = rowNamed(profile.at('peak'), 'head/Relu/relu');
  assert.deepEqual([category, layer, bytes], ['activation', 'head/Relu', 2000]);
});

test('tracking that begins late finds the weights, and says what it has not seen', async () => {
  const model = cnn();
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  const batch = [tf.ones([2, 8, 8, 1]), tf.ones([2, 10])];
  await model.trainOnBatch(...batch);
  const profile = await track(() => model.trainOnBatch(...batch));
  assert.equal(profile.at('last').categories.parameter, WEIGHT_BYTES);
  assert.equal(profile.at('last').categories.optimizer, 2 * WEIGHT_BYTES + 8);
  assert.equal(rowNamed(profile.at('last'), 'dense/kernel/m').site, null);
  assert.match(profile.warnings[0], /began late/);
});
