import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { totalOf } from '../../dist/src/core/categories.js';
import { selectSnapshot } from '../../dist/src/core/profile.js';
import { ProfileReducer } from '../../dist/src/core/reducer.js';
import { CaptureDecoder } from '../../dist/src/formats/capture-decoder.js';
import { BATCH_MS, CaptureThinner } from '../../dist/src/formats/capture-thinner.js';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { CaptureFile, THIN_AFTER_BYTES } from '../../dist/src/node/output/capture-file.js';
import { MadeUpRun } from '../support/made-up-runs.js';
import { profileSource, project } from '../support/programs.js';

const MIB = 1024 ** 2;
const highestPeak = ({ recording }) => Math.max(...recording.timeline.map(({ peak }) => totalOf(peak)));

/** All that thinning must leave as it was. */
function essentials(profile) {
  const { steps, snapshots, recording, ...verdicts } = profile;
  const { highest, lines, anatomy, end, timeline } = recording;
  const points = timeline.reduce((sum, { covers }) => sum + covers, 0);
  const rows = snapshots.map(({ label, step, devices }) => [
    label,
    step,
    devices.map(({ tensors, ...totals }) => [totals, tensors.map(({ stacks, ...row }) => row)]),
  ]);
  return {
    steps,
    rows,
    verdicts,
    highest,
    lines,
    anatomy,
    end,
    points,
    peak: highestPeak(profile),
    rest: timeline.at(-1).rest,
  };
}

function recordsOfProgram(source) {
  const decoder = new CaptureDecoder();
  const [, ...lines] = readFileSync(path.join(profileSource(source).out, 'memprofile.capture'), 'utf8')
    .trimEnd()
    .split('\n');
  return lines.flatMap((line) => decoder.decode(line) ?? []);
}

function replay(records, { thinFrom = Infinity, msEach = 1 } = {}) {
  const reducer = new ProfileReducer();
  let written = 0;
  const write = (record) => {
    written++;
    reducer.add(record);
  };
  const thinner = new CaptureThinner(write);
  for (const [at, record] of records.entries()) {
    if (at < thinFrom) write(record);
    else thinner.add(record);
    thinner.writeIfDue(at * msEach);
  }
  return { profile: reducer.profile(), written };
}

test('wherever thinning starts and its batches end, the peaks, the snapshots and the leak are the same', () => {
  const records = recordsOfProgram(`
    const tf = require('@tensorflow/tfjs');
    const model = tf.sequential({ layers: [tf.layers.dense({ units: 4, inputShape: [4] })] });
    for (let step = 1; step <= 1500; step++) {
      const input = tf.ones([step === 777 ? 20000 : 1 + ((step * 7) % 50), 4]);
      model.predict(input);
      input.dispose();
      try { input.dataSync(); } catch {}
    }`);
  const whole = replay(records);
  assert.equal(whole.profile.leaks.findings[0].tensors, 1500);
  assert.equal(whole.profile.leaks.disposedUses[0].count, 1500);
  const starts = fc.integer({ min: 0, max: records.length });
  fc.assert(
    fc.property(starts, fc.constantFrom(1, 30, 1000), (thinFrom, msEach) => {
      assert.deepEqual(essentials(replay(records, { thinFrom, msEach }).profile), essentials(whole.profile));
    }),
    { seed: 19, numRuns: 25 },
  );
  assert.ok(replay(records, { thinFrom: 0 }).written < whole.written / 2);
});

test('a spike is written at once, a small rise with its batch, and a kind that no kept point has, never', () => {
  const written = [];
  const thinner = new CaptureThinner((record) => written.push(record));
  const run = new MadeUpRun({ sink: thinner });
  const step = (passing, nowMs) => {
    run.point({ passing });
    thinner.writeIfDue(nowMs);
    return written.filter(({ type }) => type === 'point').map(({ peak }) => totalOf(peak));
  };
  assert.deepEqual(step(1000, 0), [1000]);
  step(1005, 1);
  const passing = run.make('passing', 0);
  step(10, 2);
  run.change(passing, -1);
  assert.deepEqual(step(20, 3), [1000]);
  assert.deepEqual(step(30, BATCH_MS), [1000, 1005, 30]);
  assert.deepEqual(step(2000, BATCH_MS + 1), [1000, 1005, 30, 2000]);
  assert.ok(!written.some(({ type }) => type === 'kind'));
});

test('a capture all but stops growing at the stated size, and still opens whole', () => {
  const outputDir = project();
  const capture = new CaptureFile({ runId: 'made-up', outputDir });
  const run = new MadeUpRun({ sink: capture });
  const kind = run.make('leak', 16);
  const file = path.join(outputDir, 'memprofile.capture');
  // Long lines reach the size sooner than a million steps would.
  for (let size = 0; size <= THIN_AFTER_BYTES; size += MIB)
    run.add({
      type: 'anatomy',
      step: 1,
      ops: [{ op: 'x'.repeat(MIB), layer: null, phase: 'forward', afterBytes: 0, peakBytes: 0 }],
    });
  run.add({ type: 'anatomy', step: 1, ops: [] });
  run.point({ passing: 100 * MIB });
  capture.flush();
  const { size } = statSync(file);
  for (let step = 2; step <= 50_000; step++) {
    run.change(kind, 1);
    run.point({ passing: (step === 31_313 ? 700 : 100) * MIB });
    if (step % 400 === 0) capture.flush();
  }
  run.add({ type: 'end', exitCode: 0, signal: null, error: null });
  capture.flush();
  capture.finish();
  assert.ok(statSync(file).size - size < 10_000, `it grew by ${statSync(file).size - size} bytes`);

  const profile = openProfile(file, { wanted: ['step:31313'] });
  assert.deepEqual([profile.steps, profile.warnings, highestPeak(profile)], [50_000, [], 700 * MIB + 31_313 * 16]);
  assert.equal(selectSnapshot(profile, 'last').devices[0].tensorBytes, 50_000 * 16);
  assert.equal(selectSnapshot(profile, 'step:31313').devices[0].tensorBytes, 31_313 * 16);
  assert.throws(
    () => selectSnapshot(profile, 'step:31300'),
    /step:1 to step:2, and only the highest of the later steps/,
  );
});
