import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MallocTrimmer } from '../../dist/src/probes/malloc-trimmer.js';

const MIB = 1024 ** 2;

/** Runs 100 steps whose tensors peak at 100 MiB. `step` moves the heap's figures, which are in MiB. */
function run(step) {
  const heap = { other: 150, freeResident: 0, kept: 0, trims: 0, highest: 0 };
  const trimmer = new MallocTrimmer({
    residentBytes: () => (heap.other + heap.freeResident) * MIB,
    keptBytes: () => heap.kept * MIB,
    trim: () => Object.assign(heap, { freeResident: 0, trims: heap.trims + 1 }),
  });
  for (let steps = 1; steps <= 100; steps++) {
    step(heap);
    heap.highest = Math.max(heap.highest, heap.freeResident);
    trimmer.look(100 * steps, { bytes: 0, peakBytes: 100 * MIB }, steps);
  }
  return heap;
}

test('a heap that keeps growing is held to a level', () => {
  const { highest } = run((heap) =>
    Object.assign(heap, { kept: heap.kept + 80, freeResident: heap.freeResident + 80 }),
  );
  assert.equal(highest, 400);
});

test('an ordinary training is never trimmed, nor is memory that grows elsewhere', () => {
  assert.equal(run((heap) => Object.assign(heap, { kept: 280, freeResident: 280 })).trims, 0);
  assert.equal(run((heap) => Object.assign(heap, { other: heap.other + 80 })).trims, 0);
});

test('pages that every step needs again are trimmed once, not on every step', () => {
  assert.equal(run((heap) => Object.assign(heap, { kept: 600, freeResident: 600 })).trims, 1);
});
