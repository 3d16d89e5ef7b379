// Evidence that no test may provoke for real: the kernel's OOM killer, and what only a GPU does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderOutOfMemory } from '../../../dist/reporters/summary/out-of-memory.js';
import { MadeUpRun } from '../../support/made-up-runs.js';
import { failure } from './failures.js';

const GIB = 2 ** 30;
const told = (profile) => renderOutOfMemory(profile).replace(/\s+/g, ' ');
const read = (run, label, reading) => run.add({ type: 'snapshot', label, step: null, offset: [], reading });

function killed({ before = {}, after = {}, signal = 'SIGKILL', leaks = false }) {
  const run = new MadeUpRun({ device: 'cpu' });
  const kind = run.make('batch', GIB / 2);
  for (let step = 0; step < 4; step++) {
    if (leaks) run.change(kind, 1);
    run.point();
  }
  read(run, 'peak', { rss: 3 * GIB, machineTotal: 16 * GIB, machineFree: 12 * GIB, oomKills: 5, ...before });
  run.add({ type: 'death', fullHeap: null, reading: { oomKills: 6, ...after } });
  run.add({ type: 'end', exitCode: null, signal, error: null });
  return run.profile();
}

test('a kill that the kernel counted gets its cause', () => {
  const group = { cgroupLimit: 4 * GIB, cgroupPeak: 4 * GIB };
  const inGroup = killed({ before: group, after: group });
  assert.deepEqual([inGroup.outOfMemory.cause, inGroup.outOfMemory.limitBytes], ['host-limit', 4 * GIB]);
  assert.match(told(inGroup), /The kernel killed the process for memory\. In use at the last reading 3\.00 GiB/);
  const causeOf = (scene) => killed(scene).outOfMemory.cause;
  assert.equal(causeOf({ before: group, after: group, leaks: true }), 'leak');
  assert.equal(causeOf({ before: { rss: 15 * GIB, machineFree: 0 } }), 'too-large');
  assert.equal(causeOf({ before: { machineFree: 0 } }), 'other-process');
  // The group never came near its limit, so it was the machine that ran out.
  assert.equal(
    causeOf({ before: { ...group, machineFree: 0 }, after: { ...group, cgroupPeak: GIB } }),
    'other-process',
  );
});

test('no claim is made for a kill that the kernel did not count, or for another signal', () => {
  assert.equal(killed({ after: { oomKills: 5 } }).outOfMemory, null);
  assert.equal(killed({ signal: 'SIGTERM' }).outOfMemory, null);
  // The program ran in another group than its launcher, so their counts cannot be compared.
  assert.equal(killed({ before: { cgroupLimit: GIB } }).outOfMemory, null);
});

function onCard(gauges, ...records) {
  const run = new MadeUpRun();
  run.make('weights', GIB);
  const pool = { allocated: GIB, peak: GIB, pool: GIB, largestFree: 0, limit: 7 * GIB, ...gauges };
  for (const record of records) {
    read(run, 'oom', Object.fromEntries(Object.entries(pool).map(([name, bytes]) => [`gpu:0/${name}`, bytes])));
    run.add(record);
  }
  return run;
}

test('a growing pool can have only what the card has left, even where NVML hides the processes', () => {
  const { outOfMemory } = onCard({ cardTotal: 8 * GIB, cardFree: GIB / 2 }, failure({ requestedBytes: GIB })).profile();
  assert.deepEqual([outOfMemory.cause, outOfMemory.largestFreeBytes], ['other-process', GIB / 2]);
});

test('other processes are blamed only where the rest of the work may fit in what they hold', () => {
  const causeOf = (cardOthers, requestedBytes, phase) =>
    onCard({ allocated: 7 * GIB, pool: 7 * GIB, cardOthers }, failure({ requestedBytes, phase })).profile().outOfMemory
      .cause;
  assert.deepEqual(
    [causeOf(3 * GIB, 3 * GIB, 'forward'), causeOf(3 * GIB, 3 * GIB + 1, 'forward')],
    ['other-process', 'too-large'],
  );
  assert.deepEqual(
    [causeOf(GIB, GIB / 2, 'backward'), causeOf(GIB, GIB / 2, 'forward')],
    ['other-process', 'too-large'],
  );
});

test('an error with no size leaves the request null', () => {
  const profile = onCard({}, failure({})).profile();
  assert.deepEqual([profile.outOfMemory.cause, profile.outOfMemory.requestedBytes], ['unknown', null]);
  assert.match(told(profile), /conv2d asked for memory \(the error gives no size\)/);
  assert.equal(onCard({ limit: GIB }, failure({})).profile().outOfMemory.cause, 'too-large');
});

test('a retry after a failed backward pass is told of the stranded tensors', () => {
  const run = onCard({}, failure({ phase: 'backward' }), failure({ requestedBytes: 9 * GIB }));
  assert.match(told(run.profile()), /2 allocations failed.* An earlier one was in a backward pass/);
});

test('an upload that the program outlived was no failure', () => {
  const run = onCard({}, failure({ source: 'upload', requestedBytes: 9 * GIB }));
  assert.equal(run.profile().outOfMemory.cause, 'too-large');
  run.point();
  assert.equal(run.profile().outOfMemory, null);
});

test("a layer's name cannot break out of its line", () => {
  const profile = onCard({}, failure({ layer: 'a\n\u001b[2Jb' })).profile();
  assert.match(renderOutOfMemory(profile), /a\\u000a\\u001b\[2Jb/);
});
