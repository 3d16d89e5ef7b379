// A step that repeats the last is only checked. What is recorded must be what tracking it in full records.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { nodeHeap } from '../../dist/src/node/host/node-heap.js';
import { native } from '../support/programs.js';
import { inScope, loadTf, requireFixture, startTracking } from '../support/tracking.js';
import { trackTwice } from '../support/twin-trackers.js';

const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
requireFixture('@tensorflow/tfjs-backend-wasm');

async function followedSteps(backend, work) {
  const { actual, expected, followedSteps } = await inScope(tf, backend, () => trackTwice(tf, work));
  assert.deepEqual(actual, expected);
  return followedSteps;
}

/** Each makes a vector from one of 128 floats. `odd` is set in the step that differs from the others. */
const MOVES = {
  op: (x, { odd }) => (odd ? x.square() : x.neg()),
  view: (x, { odd }) => x.reshape(odd ? [8, 16] : [16, 8]).flatten(),
  slice: (x, { odd }) => tf.concat([x.slice(odd ? 3 : 16, 64), x.slice(0, 64)]),
  clone: (x, { odd }) => [x.log(), x.tile([2]).slice(0, 128)][odd ? 1 : 0].clone(),
  swell: (x, { odd }) => x.tile([odd ? 40 : 2]).slice(0, 128),
  upload: (x, { step }) => x.add(tf.tensor1d(new Float32Array(128).fill(step % 3))),
  unused: (x, { odd }) => {
    const zeros = tf.zeros([70]);
    if (odd) zeros.sum();
    return x.abs();
  },
  older: (x, { step, state }) => x.mul(state.old[step % 3].reshape([128])),
  carried: (x, { state }) => x.add(state.carried),
  weight: (x, { state }) => x.mul(state.weight.reshape([1, 128]).flatten()),
  layer: (x, { state }) => state.layer.apply(x.reshape([1, 128])).reshape([128]),
  early: (x, { odd }) => {
    const [a, b] = [x.exp().reshape([128]), x.tile([2])];
    (odd ? a : b).dispose();
    return x.tanh();
  },
  leak: (x, { odd, state }) => {
    const y = x.sin();
    if (odd) state.held.push(tf.keep(y));
    return y;
  },
  assign: (x, { odd, state }) => {
    const values = [tf.ones([128]).neg(), tf.ones([256]).neg().slice(0, 128)];
    state.counter.assign(values[odd ? 1 : 0]);
    return x.cos();
  },
  complex: (x, { odd }) => (odd ? x.add(tf.real(tf.complex(tf.ones([128]), tf.ones([128])))) : x),
  text: (x, { odd }) => {
    if (odd) tf.scalar('some text');
    return x;
  },
  throws: (x, { odd }) => {
    if (odd) assert.throws(() => x.matMul(x));
    return x;
  },
  snapshot: (x, { odd, step, both }) => {
    if (odd) both((tracker) => tracker.snapshot(`at ${step}`));
    return x;
  },
  idle: (x, { odd, both }) => {
    if (odd) both((tracker) => tracker.totals());
    return x;
  },
};

/** Each runs one step, and returns a tensor to carry into the next. */
const LOOPS = {
  minimize: (pass, { optimizer, weight }) => optimizer.minimize(() => pass().mul(weight).sum(), true, [weight]),
  marked(pass, _state, both) {
    const result = tf.tidy(() => pass().sum());
    both((tracker) => tracker.markStep());
    return result;
  },
  byHand(pass, { weight }) {
    const { value, grads } = tf.variableGrads(() => pass().mul(weight).sum(), [weight]);
    tf.tidy(() => weight.assign(weight.sub(grads[weight.name].mul(0))));
    tf.dispose(grads);
    return value;
  },
  predict(pass, { model }, _both, step) {
    const input = tf.tensor2d(new Float32Array(128).fill(step % 2), [1, 128]);
    const result = tf.tidy(() => model.predict(input.add(pass())).sum());
    input.dispose();
    return result;
  },
};

const STEPS = 16;
const programs = fc.record({
  loop: fc.constantFrom(...Object.keys(LOOPS)),
  moves: fc.array(fc.constantFrom(...Object.keys(MOVES)), { minLength: 1, maxLength: 5 }),
  oddities: fc.array(fc.tuple(fc.integer({ min: 4, max: STEPS - 1 }), fc.nat(4)), { maxLength: 3 }),
  carries: fc.boolean(),
  inHandScope: fc.boolean(),
});

function run({ loop, moves, oddities, carries, inHandScope }, both) {
  const layer = tf.layers.dense({ units: 128, inputShape: [128], kernelInitializer: 'zeros' });
  const state = {
    layer,
    model: tf.sequential({ layers: [tf.layers.dense({ units: 2, inputShape: [128] })] }),
    weight: tf.variable(tf.ones([128])),
    counter: tf.variable(tf.ones([128]), false),
    optimizer: tf.train.momentum(0, 0.5),
    old: [0, 2, 1].map((value) => tf.tensor1d(new Float32Array(128).fill(value))),
    carried: tf.scalar(0),
    held: [],
  };
  for (let step = 0; step < STEPS; step++) {
    const isOdd = (at) => oddities.some(([when, where]) => when === step && where % moves.length === at);
    const pass = () =>
      moves.reduce((x, move, at) => MOVES[move](x, { odd: isOdd(at), step, state, both }), state.weight.abs());
    if (inHandScope) tf.engine().startScope();
    const result = LOOPS[loop](pass, state, both, step);
    if (inHandScope) tf.engine().endScope(result);
    (carries ? state.carried : result).dispose();
    if (carries) state.carried = result;
  }
  both((tracker) => tracker.snapshot('after'));
  tf.dispose(state.held);
  state.optimizer.dispose();
}

for (const [backend, options] of [
  ['tensorflow', native],
  ['wasm', {}],
]) {
  test(`random loops with odd steps are recorded as if tracked in full, on ${backend}`, options, async () => {
    let [runs, followed] = [0, 0];
    const property = fc.asyncProperty(programs, async (program) => {
      // The wasm backend has no complex kernels of its own.
      fc.pre(backend !== 'wasm' || !program.moves.includes('complex'));
      followed += await followedSteps(backend, (both) => run(program, both));
      runs++;
    });
    await fc.assert(property, { seed: 8, numRuns: 60 });
    assert.ok(followed > (runs * STEPS) / 4, `only ${followed} steps were followed in ${runs} runs`);
  });
}

function newModel(...layers) {
  const model = tf.sequential({ layers: [...layers, tf.layers.dense({ units: 2 })] });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError', metrics: ['mse'] });
  return model;
}

const newMlp = () => newModel(tf.layers.dense({ units: 16, activation: 'relu', inputShape: [32] }));

/** With the least number of steps that must be followed. */
const PROGRAMS = {
  'fit over epochs, with validation and a short last batch': [
    30,
    () =>
      newMlp().fit(tf.ones([130, 32]), tf.ones([130, 2]), {
        batchSize: 8,
        epochs: 3,
        validationSplit: 0.05,
        verbose: 0,
      }),
  ],
  'fit of an LSTM with dropout and batch norm': [
    7,
    () => {
      const model = newModel(
        tf.layers.lstm({ units: 16, inputShape: [3, 4] }),
        tf.layers.dropout({ rate: 0.1 }),
        tf.layers.batchNormalization(),
      );
      return model.fit(tf.ones([48, 3, 4]), tf.ones([48, 2]), { batchSize: 4, verbose: 0 });
    },
  ],
  fitDataset: [
    14,
    () => {
      const samples = Array.from({ length: 160 }, (_, at) => ({ xs: Array(32).fill(at % 3), ys: [0, 1] }));
      return newMlp().fitDataset(tf.data.array(samples).batch(8), { epochs: 1, verbose: 0 });
    },
  ],
  'trainOnBatch on batches that were loaded ahead': [
    10,
    async () => {
      const model = newMlp();
      const batches = Array.from({ length: 8 }, () => [tf.ones([4, 32]), tf.ones([4, 2])]);
      for (let step = 0; step < 24; step++) await model.trainOnBatch(...batches[step % 8]);
    },
  ],
  'higher-order and custom gradients': [
    7,
    () => {
      const weight = tf.variable(tf.ones([64]));
      const optimizer = tf.train.sgd(0.1);
      const twice = tf.customGrad((x) => ({ value: x.mul(2), gradFunc: (dy) => dy.mul(2) }));
      const slope = tf.grad((x) => x.square().mul(x).sum());
      for (let step = 0; step < 12; step++) optimizer.minimize(() => twice(slope(weight)).sum());
    },
  ],
  'a GraphModel': [
    7,
    () => {
      const node = [
        { name: 'x', op: 'Placeholder', attr: { dtype: { type: 1 } } },
        { name: 'first', op: 'Square', input: ['x'] },
        { name: 'second', op: 'Neg', input: ['first'] },
      ];
      const model = tf.loadGraphModelSync(
        tf.io.fromMemorySync({
          modelTopology: { node, versions: {} },
          weightSpecs: [],
          weightData: new ArrayBuffer(0),
        }),
      );
      for (let step = 0; step < 14; step++) tf.tidy(() => void model.predict(tf.ones([step === 12 ? 900 : 100])));
    },
  ],
  'a switch of backend': [
    10,
    async () => {
      const model = newMlp();
      for (const backend of ['tensorflow', 'wasm']) {
        await tf.setBackend(backend);
        for (let step = 0; step < 10; step++) tf.tidy(() => void model.predict(tf.ones([1, 32])));
      }
    },
  ],
  'a leak that begins after a long steady run': [
    90,
    () => {
      const model = newMlp();
      for (let step = 0; step < 160; step++) {
        const input = tf.ones([1, 32]);
        const output = model.predict(input);
        tf.dispose(step < 100 ? [input, output] : input);
      }
    },
  ],
  'a leak in one step of twenty': [
    20,
    () => {
      const model = newMlp();
      for (let step = 0; step < 400; step++) {
        const input = tf.ones([1, 32]);
        const output = model.predict(input);
        tf.dispose(step % 20 === 19 ? input : [input, output]);
      }
    },
  ],
  'many batches loaded ahead, each read once an epoch': [
    100,
    () => {
      const model = newMlp();
      const batches = Array.from({ length: 60 }, (_, at) => tf.fill([1, 32], at + 2).neg());
      for (let step = 0; step < 240; step++) tf.tidy(() => void model.predict(batches[step % 60]));
    },
  ],
  'results that are kept for a while, and then no more': [
    80,
    () => {
      const model = newMlp();
      const input = tf.ones([1, 32]);
      const kept = [];
      for (let step = 0; step < 120; step++) {
        kept.push(model.predict(input));
        if (kept.length > 6) kept.pop().dispose();
      }
    },
  ],
  'a new seed in every step, for which TensorFlow keeps a kernel': [
    1000,
    (both) => {
      const logits = tf.ones([1, 4]);
      for (let step = 0; step < 1200; step++) {
        tf.tidy(() => void tf.multinomial(logits, 1, step));
        both((tracker) => tracker.markStep());
      }
    },
  ],
  'a program that goes idle and starts again': [
    8,
    async (both) => {
      const model = newMlp();
      for (let burst = 0; burst < 2; burst++) {
        for (let step = 0; step < 10; step++) tf.tidy(() => void model.predict(tf.ones([1, 32])));
        await sleep(1);
        both((tracker) => {
          tracker.idle();
          assert.equal(tracker.idle(), false);
          assert.equal(tracker.isRepeating, false);
          // The twins' clock is stopped, so the step of the one that tracks in full would not end by idleness alone.
          tracker.settleStep();
          tracker.flush();
        });
      }
    },
  ],
};

for (const [name, [least, work]] of Object.entries(PROGRAMS)) {
  test(`repeated steps are recorded as if tracked in full: ${name}`, native, async () => {
    const followed = await followedSteps('tensorflow', work);
    assert.ok(followed >= least, `only ${followed} steps were followed`);
  });
}

test("the cpu backend's steps are all tracked in full, since its tensors may share the program's arrays", async () => {
  const memory = new Float32Array(64);
  const followed = await followedSteps('cpu', (both) => {
    for (let step = 0; step < 12; step++) {
      tf.tidy(() => void tf.tensor1d(step < 8 ? memory.slice(0, 8) : memory.subarray(0, 8)).neg());
      both((tracker) => tracker.markStep());
    }
  });
  assert.equal(followed, 0);
});

test('a tensor of a followed step is not kept alive', native, async () => {
  await inScope(tf, 'tensorflow', async () => {
    const { tracker, finish } = startTracking();
    const model = newMlp();
    let output;
    for (let step = 0; step < 8; step++) {
      tf.tidy(() => {
        output = new WeakRef(model.predict(tf.ones([1, 32])));
      });
    }
    await sleep(1);
    nodeHeap.collect();
    assert.ok(tracker.isRepeating);
    assert.equal(output.deref(), undefined);
    assert.equal(finish().steps, 8);
  });
});

test(
  "fit's steps are followed from the fourth, though its running total is made another way at first",
  native,
  async () => {
    const fit = () => newMlp().fit(tf.ones([80, 32]), tf.ones([80, 2]), { batchSize: 8, verbose: 0 });
    // The last is followed by the epoch's end, and not by another batch.
    assert.equal(await followedSteps('tensorflow', fit), 10 - 3 - 1);
  },
);
