// Tracks work in the test's own process, and reads the result back through a capture.
import { createRequire } from 'node:module';
import path from 'node:path';
import { selectSnapshot } from '../../dist/src/core/profile.js';
import { CaptureEncoder } from '../../dist/src/formats/capture-encoder.js';
import { HEADER } from '../../dist/src/formats/capture-format.js';
import { readCapture } from '../../dist/src/formats/capture-reader.js';
import { startScopedTracker } from '../../dist/src/node/measure/scoped-tracker.js';
import { fixtures } from './programs.js';

export const requireFixture = createRequire(path.join(fixtures, 'package.json'));

export function loadTf(name) {
  process.env.TF_CPP_MIN_LOG_LEVEL = '3';
  const tf = requireFixture(name);
  // Keeps the cpu backend's advice to install tfjs-node out of the test's output.
  tf.env().set('PROD', true);
  return tf;
}

export const FINISHED = { exitCode: 0, signal: null, error: null };

/** Encodes the records of a tracker in this process. `text` is the capture so far. */
export function recordCapture(thorough, ...openingRecords) {
  const encoder = new CaptureEncoder();
  let capture = `${HEADER}\n`;
  const add = (record) => {
    capture += encoder.encode(record);
  };
  openingRecords.forEach(add);
  return { ...startScopedTracker('the test', thorough, add), add, text: () => capture };
}

/** `finish` stops the tracker and gives the profile, with `at(selector)` for one snapshot's first device. */
export function startTracking() {
  const { tracker, stop, add, text } = recordCapture(false);
  const finish = () => {
    stop();
    add({ type: 'end', ...FINISHED });
    const capture = text();
    const open = (...wanted) => readCapture([Buffer.from(capture)], wanted);
    const snapshot = (selector) => selectSnapshot(open(selector), selector);
    return { ...open(), capture, snapshot, at: (selector) => snapshot(selector).devices[0] };
  };
  return { tracker, finish };
}

export async function track(work) {
  const { tracker, finish } = startTracking();
  try {
    await work(tracker);
  } catch (error) {
    tracker.abort();
    throw error;
  }
  return finish();
}

export function rowNamed(device, name) {
  const row = device.tensors.find((candidate) => candidate.name === name);
  if (!row) throw new Error(`No row ${name} among ${device.tensors.map((other) => other.name).join(', ')}`);
  return row;
}

/** Runs work on a backend, and then disposes its tensors and every variable. */
export async function inScope(tf, backend, work) {
  await tf.setBackend(backend);
  tf.engine().startScope();
  try {
    return await work();
  } finally {
    tf.engine().endScope();
    tf.disposeVariables();
  }
}
