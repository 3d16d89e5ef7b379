import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ALLOCATED_AT_PEAK } from '../../dist/src/core/reading.js';
import { MadeUpRun } from '../support/made-up-runs.js';

test("a step's highest reading includes the one at its peak, even where a sample within it took that", () => {
  const run = new MadeUpRun();
  const peak = { parameter: 0, gradient: 0, optimizer: 0, activation: 50, anonymous: 0 };
  const add = (kind, gauges) => {
    const reading = { 'gpu:0/allocated': 10, ...gauges };
    run.add({ type: 'point', kind, timeMs: 1, peak, reading, forward: null, backward: null });
  };
  add('train', { [ALLOCATED_AT_PEAK]: 60 });
  add('sample', { [ALLOCATED_AT_PEAK]: 70 });
  add('train');
  add('train');
  const steps = run.profile().recording.timeline.filter(({ kind }) => kind === 'train');
  assert.deepEqual(
    steps.map(({ maxAllocatedBytes }) => maxAllocatedBytes),
    [60, 70, 10],
  );
});
