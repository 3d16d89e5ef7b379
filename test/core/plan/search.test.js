import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { searchLargest } from '../../../dist/src/core/plan/search.js';

const GIB = 2 ** 30;
const NO_NEEDS = { kernelBytes: 0, largestFreedBytes: 0, replayedHoleBytes: 0, workspaceBytes: 0 };

function search(poolBytes, phasesAt) {
  const searching = searchLargest(poolBytes, 1);
  let [turn, traces] = [searching.next(), 0];
  for (; !turn.done; traces++) {
    const phasePeaks = { outside: 0, forward: 0, ...phasesAt(turn.value) };
    const peakBytes = Math.max(...Object.values(phasePeaks));
    turn = searching.next({ phasePeaks, peakBytes, ...NO_NEEDS, unseenBytes: 0, samples: null });
  }
  return { ...turn.value, traces };
}

test('the search finds the largest batch exactly, wherever the peak moves and however it curves', () => {
  const bytes = (low, high) => fc.integer({ min: low, max: high });
  const property = fc.property(
    bytes(0, 2 ** 29),
    bytes(2 ** 16, 2 ** 30),
    fc.constantFrom(0, 100),
    (weights, perSample, curve) => {
      const phasesAt = (batch) => ({
        backward: 4 * weights + perSample * batch + curve * batch ** 2,
        update: 15 * weights + batch,
      });
      const fits = (batch) => Math.max(...Object.values(phasesAt(batch))) <= 8 * GIB - Math.floor(1.6 * GIB);
      const { largest, traces } = search(8 * GIB, phasesAt);
      assert.ok(largest === null ? !fits(1) : fits(largest) && !fits(largest + 1));
      assert.ok(traces <= (curve === 0 ? 6 : 30));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a peak that ignores the batch ends the search', () => {
  assert.deepEqual(
    search(8 * GIB, () => ({ backward: 100, update: 200 })),
    { largest: 1, ceiling: 'flat', traces: 2 },
  );
});

test('a peak that stops growing ends the search just where the data does', () => {
  const property = fc.property(fc.integer({ min: 2, max: 50_000 }), fc.constantFrom(0, 1), (rows, curve) => {
    const used = (batch) => Math.min(batch, rows);
    const { largest, ceiling } = search(8 * GIB, (batch) => ({
      backward: 4096 * used(batch) + curve * used(batch) ** 2,
      update: 200,
    }));
    assert.deepEqual([largest, ceiling], [rows, 'flat']);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
