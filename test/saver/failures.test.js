// A step that fails leaves the weights, the optimizer and the live tensors as they were.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { native } from '../support/programs.js';
import { digest, liveCounts, outcomeOf, saving, tf } from './twice.js';

const OOM = 'Invalid TF_Status: 8\nMessage: OOM when allocating tensor';

/** Has the `nth` of TensorFlow's ops that read a large tensor fail, and says how many there were. */
function failingAt(nth, work) {
  const backend = tf.backend();
  const { executeSingleOutput } = backend;
  let count = 0;
  backend.executeSingleOutput = (op, attrs, inputs) => {
    if (inputs.some(({ size }) => size >= 4096) && op !== 'Reshape' && ++count === nth) throw new Error(OOM);
    return executeSingleOutput.call(backend, op, attrs, inputs);
  };
  try {
    work();
    return count;
  } finally {
    delete backend.executeSingleOutput;
  }
}

/** With `readsLoss`, part of each step runs in the middle of its forward pass. */
function training(optimizerName, readsLoss = optimizerName === 'momentum') {
  const side = 64;
  const optimizer = tf.train[optimizerName](0.01, 0.9);
  const noise = (seed) => tf.tidy(() => tf.randomUniform([side, side], -1, 1, 'float32', seed).div(side));
  const [x, ...weights] = [1, 2, 3].map((seed) => tf.variable(noise(seed)));
  const average = tf.variable(tf.zeros([side]), false);
  const loss = () => {
    const hidden = x.matMul(weights[0]).relu();
    // As batch norm keeps its moving mean.
    average.assign(average.add(hidden.mean(0)));
    const value = hidden.matMul(weights[1]).square().mean();
    if (readsLoss) value.dataSync();
    return value;
  };
  return {
    step: () => optimizer.minimize(loss, true, weights).dispose(),
    state: () => [digest(Object.values(tf.engine().registeredVariables)), optimizer.iterations, liveCounts()],
    weights,
  };
}

for (const name of ['sgd', 'momentum', 'adam', 'rmsprop']) {
  test(
    `whichever kernel of a step with ${name} fails, training goes on as if it had not been tried`,
    native,
    async () => {
      const plain = await outcomeOf(() => {
        const { step, weights } = training(name);
        for (let at = 0; at < 3; at++) step();
        return weights;
      });
      const { result, deferred } = await saving(() =>
        outcomeOf(() => {
          const { step, state, weights } = training(name);
          step();
          const kernels = failingAt(0, step);
          assert.ok(kernels > 10);
          for (let nth = 1; nth <= kernels; nth++) {
            const before = state();
            assert.throws(() => failingAt(nth, step), { message: OOM });
            assert.deepEqual(state(), before, `kernel ${nth} of ${kernels}`);
          }
          step();
          return weights;
        }),
      );
      assert.deepEqual(result, plain);
      assert.ok(deferred > 100);
    },
  );
}

test('the very first update is undone too, where the saver starts after the optimizer was made', native, async () => {
  await outcomeOf(async () => {
    const { step, state } = training('sgd');
    const { result: kernels } = await saving(() => failingAt(0, training('sgd').step));
    const before = state();
    await saving(() => assert.throws(() => failingAt(kernels, step), { message: OOM }));
    assert.deepEqual(state(), before);
  }).then(({ result }) => assert.doesNotMatch(String(result), /^throws/));
});

test('an update too large to keep its old values has passed its peak when it lets them go', native, async () => {
  const { result } = await saving(() =>
    outcomeOf(() => {
      const weights = [0, 1, 2].map(() => tf.variable(tf.fill([1024, 2048], 0.5)));
      const optimizer = tf.train.adam();
      const step = () => optimizer.minimize(() => tf.addN(weights.map((weight) => weight.square().sum())));
      step();
      // The pool grows to what the last step needed at most, less one byte: the latest point at which memory can run out.
      const { binding } = tf.backend();
      const sizes = new Map();
      let [used, highest, limit] = [0, 0, Number.POSITIVE_INFINITY];
      const executeOp = (...args) =>
        binding.executeOp(...args).map((output) => {
          const bytes = args[0] === 'Reshape' ? 0 : 4 * tf.util.sizeFromShape(output.shape);
          if (used + bytes > limit) throw new Error(OOM);
          sizes.set(output.id, bytes);
          used += bytes;
          highest = Math.max(highest, used);
          return output;
        });
      const deleteTensor = (id) => {
        used -= sizes.get(id) ?? 0;
        binding.deleteTensor(id);
      };
      tf.backend().binding = Object.create(binding, {
        executeOp: { value: executeOp },
        deleteTensor: { value: deleteTensor },
      });
      try {
        step();
        highest = 0;
        step();
        const variables = Object.values(tf.engine().registeredVariables);
        const [before, resting] = [digest(variables), used];
        limit = highest - 1;
        assert.throws(step, { message: OOM });
        assert.deepEqual([digest(variables), used], [before, resting]);
        return (highest - resting) / resting;
      } finally {
        tf.backend().binding = binding;
      }
    }),
  );
  assert.ok(result.result < 0.8, `the update needed ${result.result} of the variables again`);
});

test('an error that comes late names its kernel and the line that called it', native, async () => {
  await saving(() => {
    const x = tf.fill([512, 512], 1);
    const before = liveCounts();
    let kept;
    function theCulprit(input) {
      return input.tanh();
    }
    const work = () =>
      tf.tidy(() => {
        kept = tf.keep(x.neg());
        return [theCulprit(kept).sum(), tf.scalar(1)];
      });
    assert.throws(
      () => failingAt(2, work),
      ({ message, stack }) =>
        message === OOM && /put this kernel off: Tanh of \(512, 512\)[\s\S]*theCulprit/.test(stack),
    );
    assert.ok(kept.isDisposed);
    assert.deepEqual(liveCounts(), before);
    x.dispose();
  });
});
