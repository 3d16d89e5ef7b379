// Takes and frees seeded random blocks on the card and in the model of its allocator, and fails where the two differ.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import fc from 'fast-check';
import { BfcModel } from '../../dist/src/core/plan/bfc-model.js';
import { loadedBinding } from '../../dist/src/probes/binding-watch.js';
import { loadKoffi } from '../../dist/src/probes/koffi.js';
import { cardPoolGrows } from '../../dist/src/probes/memory-limit.js';
import { openAllocators } from '../../dist/src/probes/tf-allocators.js';

const tf = createRequire(path.resolve('program.cjs'))('@tensorflow/tfjs-node-gpu');
const [pool] = openAllocators(loadKoffi(), loadedBinding(), true).pools;
const model = new BfcModel(pool.stats().limitBytes, cardPoolGrows());
// At its first op, after the upload of its input, TensorFlow takes one block for itself.
tf.fill([1], 1).dispose();
const first = model.allocate(4);
const own = model.allocate(pool.stats().inUseBytes);
model.free(first);
const live = [];
let refusals = 0;

const turns = fc.sample(fc.tuple(fc.boolean(), fc.nat(), fc.integer({ min: 10, max: 28 })), { seed: 1, numRuns: 1000 });
for (const [frees, random, power] of turns) {
  if (frees && live.length > 20) {
    const [{ tensor, chunk }] = live.splice(random % live.length, 1);
    tensor.dispose();
    model.free(chunk);
  } else {
    const elements = 2 ** power + (random % 2 ** power);
    // `fill` uploads its value first.
    const value = model.allocate(4);
    const chunk = model.allocate(4 * elements);
    model.free(value);
    // A real failure would wait ten seconds, so the chunk map says whether there would be one.
    const { largestFreeBytes, poolBytes } = pool.chunkMap();
    if (chunk) live.push({ tensor: tf.fill([elements], 1), chunk });
    else assert.ok(++refusals && 4 * elements > Math.max(largestFreeBytes, pool.stats().limitBytes - poolBytes) - 512);
  }
  assert.equal(
    pool.stats().inUseBytes,
    live.reduce((sum, { chunk }) => sum + chunk.bytes, own.bytes),
  );
}
assert.ok(refusals > 0);
