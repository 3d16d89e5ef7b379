// Kernels of the test's own fail as TensorFlow's do, with no ten seconds to wait.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTf, track } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
await tf.setBackend('cpu');
const LIMIT = 100_000;
const thrown = [];

function failFor({ size }) {
  const request = `OOM when allocating tensor with shape[${size}] and type float`;
  thrown.push(Object.freeze(new Error(`Invalid TF_Status: 8\nMessage: ${request}`)));
  throw thrown.at(-1);
}

const register = (kernelName, kernelFunc) => tf.registerKernel({ kernelName, backendName: 'cpu', kernelFunc });
register('Scoped', ({ inputs: { x } }) => tf.tidy(() => tf.zeros([1000]) && failFor(x)));
register('Limited', (call) =>
  call.inputs.x.size > LIMIT ? failFor(call.inputs.x) : tf.getKernel('Neg', 'cpu').kernelFunc(call),
);
const runOn = (kernel, size) =>
  tf.tidy(() =>
    tf
      .engine()
      .runKernel(kernel, { x: tf.zeros([size]) })
      .dispose(),
  );
const grow = (size) => runOn('Limited', size);
const fails = (work) => assert.throws(work, (error) => error === thrown.at(-1));

test("the snapshot comes before a kernel's own scope unwinds, and the program gets the very error", async () => {
  const { at, outOfMemory } = await track(() => fails(() => runOn('Scoped', 2 * LIMIT)));
  assert.equal(at('oom').tensorBytes, 4 * (2 * LIMIT + 1000));
  assert.equal(at('exit').tensorBytes, 0);
  assert.deepEqual([outOfMemory.requestedBytes, outOfMemory.details.failures], [8 * LIMIT, 1]);
});

test('a loop over growing sizes is a larger input, and two calls from different lines are not', async () => {
  const looped = await track(() => fails(() => [10, 20, 2 * LIMIT].forEach(grow)));
  assert.equal(looped.outOfMemory.cause, 'larger-input');
  const apart = await track(() => {
    for (const size of [10, 20, 30]) grow(size);
    fails(() => grow(2 * LIMIT));
  });
  assert.equal(apart.outOfMemory.cause, 'unknown');
});
