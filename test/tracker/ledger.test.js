// Random programs on the cpu backend, whose array buffers are a truth that the ledger has no part in.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { totalOf } from '../../dist/src/core/categories.js';
import { loadTf, startTracking } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
await tf.setBackend('cpu');

function buffersOf(tensor) {
  const { data } = tf.backend();
  const { values, complexTensorInfos } = data.get(tensor.dataId);
  if (!complexTensorInfos) return [values.buffer];
  return [complexTensorInfos.real, complexTensorInfos.imag].map(({ dataId }) => data.get(dataId).values.buffer);
}

function bruteForce(live) {
  const buffers = new Set([...live].flatMap(buffersOf));
  return {
    bytes: [...buffers].reduce((sum, buffer) => sum + buffer.byteLength, 0),
    shapes: [...live].map(({ shape }) => shape.join('x')).sort(),
  };
}

function recorded(snapshot) {
  const rows = snapshot.devices.flatMap(({ tensors }) => tensors);
  assert.ok(rows.every((row) => row.owner === null || row.bytes === 0));
  return {
    bytes: rows.reduce((sum, row) => sum + row.bytes, 0),
    shapes: rows.flatMap((row) => Array(row.count).fill(row.shape.join('x'))).sort(),
  };
}

const ACTIONS = ['make', 'make', 'view', 'slice', 'add', 'complex', 'variable', 'assign', 'name'];
ACTIONS.push('dispose', 'dispose', 'dispose', 'step', 'snapshot', 'write');
const programs = fc.array(fc.tuple(fc.constantFrom(...ACTIONS), fc.nat(1000), fc.nat(1000)), {
  maxLength: 60,
  size: 'max',
});

test('the ledger, its peak and the replay of its capture agree with brute force', () => {
  const property = fc.property(programs, (program) => {
    const { tracker, finish } = startTracking();
    const live = new Set();
    const expected = new Map();
    // Views that follow the peak add no bytes, so the peak may be any of several moments.
    let peaks = [{ bytes: 0 }];
    let steps = 0;
    for (const [action, a, b] of [['make', 0, 0], ...program]) {
      const all = [...live];
      const floats = all.filter(({ dtype }) => dtype === 'float32');
      const x = floats[a % floats.length];
      const alike = floats.filter(({ size }) => size === x.size);
      const other = alike[b % alike.length];
      if (action === 'make' || !x) live.add(tf.tensor1d(new Float32Array(1 + (a % 4) * 30)));
      else if (action === 'view') live.add(x.clone());
      else if (action === 'slice') live.add(x.slice(0, 1 + (b % x.size)));
      else if (action === 'add') live.add(x.add(other));
      else if (action === 'complex') live.add(tf.complex(x, other));
      else if (action === 'variable') live.add(tf.variable(x));
      else if (action === 'assign' && x.assign && x.dataId !== other.dataId) x.assign(other);
      else if (action === 'name') tracker.nameTensor(x, `name ${b % 3}`);
      else if (action === 'write') tracker.flush();
      else if (action === 'dispose') {
        all[a % all.length].dispose();
        live.delete(all[a % all.length]);
      } else if (action === 'step') {
        tracker.markStep();
        expected.set(`step:${++steps}`, bruteForce(live));
      } else if (action === 'snapshot') {
        tracker.snapshot(`label ${a}`);
        expected.set(`label ${a}`, bruteForce(live));
      }
      const now = bruteForce(live);
      if (now.bytes > peaks[0].bytes) peaks = [now];
      else if (now.bytes === peaks[0].bytes) peaks.push(now);
      assert.equal(tracker.totals().bytes, now.bytes);
      assert.equal(totalOf(tracker.totals().categories), now.bytes);
    }
    expected.set('exit', bruteForce(live));
    if (steps > 0) expected.set('last', expected.get(`step:${steps}`));
    const categories = { ...tracker.totals().categories };
    const profile = finish();
    tf.dispose([...live]);

    assert.equal(profile.steps, steps);
    assert.deepEqual(profile.warnings, []);
    assert.deepEqual(profile.at('exit').categories, categories);
    for (const [label, truth] of expected) assert.deepEqual(recorded(profile.snapshot(label)), truth, label);
    const peak = recorded(profile.snapshot('peak'));
    assert.deepEqual(peak, peaks.find((moment) => isDeepStrictEqual(moment, peak)) ?? peaks[0]);
    assert.equal(Math.max(...profile.recording.timeline.map((point) => totalOf(point.peak))), peak.bytes);
  });
  fc.assert(property, { seed: 20, numRuns: 200, endOnFailure: true });
});

test('a program whose shapes never repeat does not grow the table of kinds', async () => {
  const { tracker, finish } = startTracking();
  const kept = tf.zeros([3]);
  for (let step = 1; step <= 9000; step++) {
    const tensor = tf.zeros([0, step]);
    tracker.markStep();
    tensor.dispose();
  }
  const profile = finish();
  kept.dispose();
  assert.match(profile.capture, /"type":"forget"/);
  assert.deepEqual(recorded(profile.snapshot('step:8999')), { bytes: 12, shapes: ['0x8999', '3'] });
});
