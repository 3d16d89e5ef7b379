// Runs work under two trackers at once: one that only checks repeated steps, and one that tracks every step in full.
import { ProfileReducer } from '../../dist/src/core/reducer.js';
import { nodeHost } from '../../dist/src/node/host/node-host.js';
import { Tracker } from '../../dist/src/tracker/tracker.js';
import { FINISHED } from './tracking.js';

/** Its readings say when they were taken. An array counts as shared where it begins with a 1. */
function probeOf(engine) {
  return {
    attach: ({ name }) => [{ device: 'cpu', backend: name, source: "TF.js's count" }],
    read: (_depth, heldBytes) => ({
      'cpu/allocated': engine.state.numBytes,
      scope: engine.state.nextScopeId,
      heldBytes,
    }),
    standsUntilMs: 0,
    sharesArray: (values) => values[0] === 1,
  };
}

function startTwin(engine, followsRepeats) {
  const reducer = new ProfileReducer();
  const run = { runId: 'twin', startedAt: '', command: [], cwd: process.cwd(), pid: 1, threadId: 0, nodeVersion: '' };
  reducer.add({ type: 'run', ...run, planned: false });
  const faults = [];
  const emit = (record) => reducer.add(record);
  const host = nodeHost({
    emit,
    probe: probeOf(engine),
    thorough: false,
    followsRepeats,
    onFault: (fault) => faults.push(fault),
  });
  // With the clock stopped, nothing is sampled at a time that the twins might not agree on.
  const tracker = new Tracker(engine, { ...host, now: () => 0 });
  const finish = () => {
    tracker.stop();
    if (faults.length > 0) throw faults[0];
    reducer.add({ type: 'end', ...FINISHED });
    return reducer.profile();
  };
  return { tracker, finish };
}

function rowsOf({ tensors }) {
  const counts = {};
  for (const { name, category, role, shape, dtype, layer, owner, site, count, bytes } of tensors) {
    const key = JSON.stringify([name, category, role, shape, dtype, layer, owner, site?.line, bytes / count]);
    counts[key] = (counts[key] ?? 0) + count;
  }
  return counts;
}

/** All of a profile but the marks on inferred lines, since a step that is only checked reads no stack. */
function factsOf({ steps, warnings, snapshots, recording, leaks }) {
  const devices = (snapshot) => snapshot.devices.map((device) => ({ ...device, tensors: rowsOf(device) }));
  return {
    steps,
    warnings,
    snapshots: snapshots.map((snapshot) => ({ ...snapshot, devices: devices(snapshot) })),
    points: recording.timeline.map(({ changes: _changes, ...point }) => point),
    anatomy: recording.anatomy,
    lines: recording.lines,
    leaks: leaks.findings.map(({ verdict, cause, tensors, bytes, site }) => [
      verdict,
      cause,
      tensors,
      bytes,
      site?.line,
    ]),
  };
}

/** `work` is given a function that does something to both trackers. */
export async function trackTwice(tf, work) {
  const twins = [true, false].map((followsRepeats) => startTwin(tf.engine(), followsRepeats));
  const [quick, full] = twins;
  try {
    await work((act) => {
      for (const { tracker } of twins) act(tracker);
    });
    const expected = factsOf(full.finish());
    return { expected, actual: factsOf(quick.finish()), followedSteps: quick.tracker.totals().followedSteps };
  } finally {
    for (const { tracker } of twins) tracker.abort();
  }
}
