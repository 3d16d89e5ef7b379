import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderByPhase } from '../../../dist/reporters/views/by-phase.js';
import { phaseView } from '../../../dist/src/core/views/by-phase.js';
import { MadeUpRun } from '../../support/made-up-runs.js';

test('a long run says that it is thinned, and keeps its start, its first and last steps and each spike', () => {
  const run = new MadeUpRun();
  const spikes = [2, 4097, 12_345, 19_999];
  run.point({ kind: 'sample', allocated: 500 });
  for (let step = 1; step <= 20_000; step++) {
    const passing = spikes.includes(step) ? 9000 : 100;
    // A sample from within a step is as high as the step, and must not take its place.
    run.point({ kind: 'sample', passing });
    run.point({ passing, allocated: step === 7777 ? 50_000 : 10_000 });
  }
  const profile = run.profile();
  const view = phaseView(profile);
  const steps = view.steps.map(({ step }) => step);
  assert.deepEqual(view.start, { tensorBytes: 0, allocatedBytes: 500, readEarlier: false });
  assert.ok(view.thinned && steps.length <= 2048);
  for (const step of [1, 7777, 20_000]) assert.ok(steps.includes(step), `step ${step}`);
  assert.deepEqual(
    view.steps.filter(({ peakBytes }) => peakBytes === 9000).map(({ step }) => step),
    spikes,
  );
  assert.match(renderByPhase(profile, view), /^Memory by phase: 20,000 steps\nThinned to /);
});

test('a run with no steps says so, and an unread figure is not shown as 0', () => {
  const run = new MadeUpRun();
  run.make('table', 400);
  run.point({ kind: 'sample' });
  const text = renderByPhase(run.profile(), phaseView(run.profile()));
  assert.match(text, /start +0 B +not measured/);
  assert.match(text, /No step was found/);
});

test('a reading that was carried over is marked', () => {
  const run = new MadeUpRun();
  run.point({ allocated: 100 });
  run.add({
    ...run.profile().recording.timeline[0],
    type: 'point',
    reading: { 'gpu:0/allocated': 100, 'gpu:0/carried': 1 },
  });
  assert.match(renderByPhase(run.profile(), phaseView(run.profile())), /^~ marks[\s\S]*\| +100 B\n.*\| +~100 B\n$/m);
});
