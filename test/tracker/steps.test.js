import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { loadTf, rowNamed, track } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
await tf.setBackend('cpu');
afterEach(() => tf.disposeVariables());

function compiled() {
  const model = tf.sequential({ layers: [tf.layers.dense({ name: 'dense', units: 2, inputShape: [3] })] });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  return model;
}
const batch = (size = 4) => [tf.ones([size, 3]), tf.ones([size, 2])];
const repeat = async (times, work) => {
  for (let turn = 0; turn < times; turn++) await work(turn);
};
const square = (w) => () => w.square().sum();

class SignDescent extends tf.Optimizer {
  applyGradients(gradients) {
    for (const [name, gradient] of Object.entries(gradients)) {
      const weight = tf.engine().registeredVariables[name];
      tf.tidy(() => weight.assign(weight.sub(gradient.sign())));
    }
  }
}

const PROGRAMS = {
  'fit, with validation': [
    6,
    () => compiled().fit(...batch(12), { batchSize: 4, epochs: 2, validationData: batch(), verbose: 0 }),
  ],
  fitDataset: [
    4,
    () => {
      const samples = tf.data.array(Array(8).fill({ xs: [1, 2, 3], ys: [1, 2] }));
      return compiled().fitDataset(samples.batch(4), { epochs: 2, verbose: 0 });
    },
  ],
  'trainOnBatch, with predictions between': [
    3,
    (model = compiled()) =>
      repeat(3, async () => {
        await model.trainOnBatch(...batch());
        model.predict(batch()[0]);
      }),
  ],
  minimize: [5, (w = tf.variable(tf.ones([3])), sgd = tf.train.sgd(0.1)) => repeat(5, () => sgd.minimize(square(w)))],
  'applyGradients after several gradient calls': [
    2,
    (w = tf.variable(tf.ones([3])), sgd = tf.train.sgd(0.1)) =>
      repeat(2, () => sgd.applyGradients([1, 2, 3].map(() => tf.variableGrads(square(w)).grads)[2])),
  ],
  "an optimizer of the program's own": [
    3,
    (w = tf.variable(tf.ones([3])), optimizer = new SignDescent()) => repeat(3, () => optimizer.minimize(square(w))),
  ],
  'an update by assign, with no optimizer': [
    4,
    (weights = [tf.variable(tf.ones([3])), tf.variable(tf.ones([3]))]) =>
      repeat(4, () => {
        const { grads } = tf.variableGrads(() => weights[0].mul(weights[1]).sum());
        for (const w of weights) w.assign(w.sub(grads[w.name]));
      }),
  ],
  'a loss that holds a gradient': [
    2,
    (w = tf.variable(tf.ones([3])), sgd = tf.train.sgd(0.1)) =>
      repeat(2, () =>
        sgd.minimize(() =>
          tf
            .grad((x) => x.mul(w).square().sum())(tf.ones([3]))
            .sum(),
        ),
      ),
  ],
  'a predict loop': [7, (model = compiled()) => repeat(7, () => model.predict(tf.ones([70, 3])).dispose())],
};

for (const [name, [steps, program]] of Object.entries(PROGRAMS)) {
  test(`steps are found in ${name}`, async () => {
    const profile = await track(() => program());
    assert.equal(profile.steps, steps);
    assert.deepEqual(profile.snapshots.map(({ label }) => label).slice(0, 2), ['initial', 'forward']);
  });
}

test("a step ends after its own clean-up, and before the program's", async () => {
  const profile = await track(() => {
    const data = tf.ones([100]);
    const w = tf.variable(
      tf.tidy(() => tf.ones([100])),
      true,
      'w',
    );
    const sgd = tf.train.sgd(0.1);
    for (let step = 0; step < 2; step++) {
      const { value, grads } = tf.variableGrads(() => w.mul(data).sum());
      sgd.applyGradients(grads);
      tf.dispose([value, grads]);
    }
    tf.dispose([data, w]);
  });
  const last = profile.at('last');
  assert.equal(last.categories.gradient, 0);
  assert.equal(rowNamed(last, 'w').bytes, 400);
  assert.equal(last.tensors.find((row) => row.role === 'input').bytes, 400);
  assert.equal(profile.at('exit').categories.parameter, 0);
});

test('the first step ends at the same point of the loop as the others', async () => {
  const profile = await track(() => {
    const w = tf.variable(tf.ones([100]));
    const sgd = tf.train.sgd(0.1);
    for (let step = 0; step < 2; step++) {
      tf.tidy(() => {
        const x = tf.ones([50, 100]);
        sgd.minimize(() => x.mul(w).sum());
      });
    }
  });
  assert.equal(profile.at('step:1').tensorBytes, profile.at('step:2').tensorBytes);
});

test('forward and backward are those of the largest step', async () => {
  const profile = await track(async () => {
    const model = compiled();
    for (const size of [4, 900, 8]) await model.trainOnBatch(...batch(size));
  });
  for (const label of ['forward', 'backward', 'peak']) assert.equal(profile.snapshot(label).step, 2);
  assert.equal(profile.recording.anatomy.step, 2);
  assert.equal(Math.max(...profile.recording.anatomy.ops.map((op) => op.peakBytes)), profile.at('peak').tensorBytes);
});

test("the program's own marks take the place of the steps that are found", async () => {
  const profile = await track(async (tracker) => {
    const model = compiled();
    await repeat(3, async () => {
      await model.trainOnBatch(...batch());
      tf.ones([1]).dispose();
      tracker.markStep();
    });
  });
  assert.equal(profile.steps, 3);
});

test('a program with no step has its peak, its exit and samples along the way', async () => {
  const profile = await track(() => {
    for (let size = 1; size <= 100; size++) tf.tidy(() => void tf.ones([size]).square());
  });
  const labels = profile.snapshots.map(({ label }) => label);
  assert.equal(profile.steps, 0);
  assert.deepEqual([labels[0], labels.at(-1)], ['peak', 'exit']);
  assert.ok(labels.filter((label) => label.startsWith('sample:')).length >= 2);
  assert.equal(profile.at('peak').tensorBytes, 800);
});

test('custom gradients, a double dispose and disposeVariables leave the ledger at zero', async () => {
  const profile = await track(() => {
    const double = tf.customGrad((x, save) => {
      save([x]);
      return { value: x.mul(2), gradFunc: (dy) => dy.mul(2) };
    });
    tf.tidy(() => void tf.grad(tf.grad((x) => double(x).square().sum()))(tf.scalar(3)));
    const [w] = tf.tidy(() => [tf.variable(tf.ones([5])), tf.variable(tf.ones([6]))]);
    w.dispose();
    w.dispose();
    tf.disposeVariables();
  });
  assert.deepEqual(profile.at('exit').tensors, []);
});
