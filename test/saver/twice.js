// Runs the same work without the memory saver and with it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { saveMemory } from '../../dist/src/node/save-memory.js';
import { deferralOf } from '../../dist/src/tfjs/deferral.js';
import { native } from '../support/programs.js';
import { loadTf, requireFixture } from '../support/tracking.js';

export const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
requireFixture('@tensorflow/tfjs-backend-wasm');

/** Each backend's name, and the options of a test on it. */
export const BACKENDS = Object.entries({ tensorflow: native, wasm: {}, cpu: {} });

export function seeded(seed) {
  let state = seed;
  return (low, high) => {
    state = (state * 48_271) % 2_147_483_647;
    return low + (state % (high - low + 1));
  };
}

export function hashOf(values) {
  return createHash('md5').update(values.slice()).digest('hex');
}

/** A result with each tensor in it replaced by its type, its shape and a hash of its bits. */
export function digest(result) {
  if (result instanceof tf.Tensor) {
    return result.isDisposed ? 'disposed' : `${result.dtype} [${result.shape}] ${hashOf(result.dataSync())}`;
  }
  if (ArrayBuffer.isView(result)) return hashOf(result);
  return typeof result === 'object' && result !== null ? Object.values(result).map(digest) : result;
}

export function liveCounts() {
  const { numTensors, numBytes, numDataBuffers } = tf.memory();
  return [numTensors, numBytes, numDataBuffers, tf.backend().numDataIds()];
}

/** Runs `work` under the saver. `seen` counts what the saver does, as it goes. */
export async function saving(work, options) {
  const seen = { deferred: 0, runs: 0, kernels: 0, repeatedKernels: 0, work: 0, repeatedWork: 0, planningMs: 0 };
  const ignored = ['willHold', 'runBegan', 'kernelBegan', 'kernelFailed', 'kernelEnded', 'settled'];
  const watcher = {
    ...Object.fromEntries(ignored.map((event) => [event, () => {}])),
    deferred: () => seen.deferred++,
    runEnded(totals) {
      seen.runs++;
      for (const [name, count] of Object.entries(totals)) seen[name] += count;
    },
  };
  const deferral = deferralOf(tf.engine());
  const saver = saveMemory(options);
  deferral.watchers = [...deferral.watchers, watcher];
  try {
    return { result: await work(seen), ...seen };
  } finally {
    saver.stop();
    deferral.watchers = deferral.watchers.filter((other) => other !== watcher);
  }
}

/** What `work` gives or throws, and what it leaves alive. Unseeded initializers take their seeds from Math.random. */
export async function outcomeOf(work) {
  const { random } = Math;
  const int = seeded(1);
  Math.random = () => int(0, 2 ** 30) / (2 ** 30 + 1);
  // A bad call can leave TF.js's count of bytes at NaN.
  tf.engine().state.numBytes ||= 0;
  const before = liveCounts();
  tf.engine().startScope();
  try {
    const result = await (async () => digest(await work()))().catch(
      (error) => `throws ${error.message.split('\n')[0]}`,
    );
    return { result, left: liveCounts().map((count, at) => count - before[at]) };
  } finally {
    Math.random = random;
    tf.engine().endScope();
    tf.disposeVariables();
  }
}

/** As `assertSame`, for many works by their names under one saver. Each gets its result and its deferred kernels. */
export async function assertAllSame(works) {
  const plain = [];
  for (const [, work] of works) plain.push(await outcomeOf(work));
  const { result } = await saving(async (seen) => {
    const outcomes = [];
    for (const [name, work] of works) {
      const [before, expected] = [seen.deferred, plain[outcomes.length]];
      assert.deepEqual({ name, ...(await outcomeOf(work)) }, { name, ...expected });
      outcomes.push({ name, result: expected.result, deferred: seen.deferred - before });
    }
    return outcomes;
  });
  return result;
}

/** Holds the two outcomes equal, and gives what the saver did. */
export async function assertSame(work, message, options) {
  const plain = await outcomeOf(work);
  const { result: saved, ...seen } = await saving(() => outcomeOf(work), options);
  assert.deepEqual({ message, ...saved }, { message, ...plain });
  return { ...seen, result: plain.result };
}
