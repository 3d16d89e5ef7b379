import type { LineTotals } from '../../core/records.js';
import { type WatchedCall, watchedOf } from '../leaks/watched-call.js';
import type { Entry } from '../ledger/entries.js';
import type { Call } from '../stacks/stack-table.js';
import type { RepeatParts } from './parts.js';

/** The running totals that even a steady step adds to: as they stand, or what one cycle adds to each. */
export interface Tallies {
  clock: number;
  lines: { line: LineTotals; buffers: number; bytes: number }[];
  calls: { call: Call; repeats: number }[];
  watched: { record: WatchedCall; rounds: number; freed: number; age: number; uses: number }[];
}

export function takeTallies(parts: RepeatParts): Tallies {
  const { stacks } = parts.origins;
  const tallies: Tallies = { clock: parts.ledger.clock, lines: [], calls: [], watched: [] };
  for (const line of stacks.lines.values()) {
    tallies.lines.push({ line, buffers: line.buffers, bytes: line.allocatedBytes });
  }
  for (const call of stacks.calls.values()) {
    const { repeats } = call;
    const record = watchedOf(call);
    tallies.calls.push({ call, repeats });
    if (!record) continue;
    const { rounds, freed, age, usesSinceRise: uses } = record;
    tallies.watched.push({ record, rounds, freed, age, uses });
  }
  return tallies;
}

/** Leaves out the totals that have not moved. Lines and calls are only ever added, and so keep their places. */
export function talliesSince(before: Tallies, parts: RepeatParts): Tallies {
  const now = takeTallies(parts);
  const watchedBefore = new Map(before.watched.map((tally) => [tally.record, tally]));
  const lines = now.lines.map(({ line, buffers, bytes }, at) => ({
    line,
    buffers: buffers - (before.lines[at]?.buffers ?? 0),
    bytes: bytes - (before.lines[at]?.bytes ?? 0),
  }));
  const calls = now.calls.map(({ call, repeats }, at) => ({
    call,
    repeats: repeats - (before.calls[at]?.repeats ?? 0),
  }));
  const watched = now.watched.map(({ record, rounds, freed, age, uses }) => {
    const earlier = watchedBefore.get(record) ?? { rounds: 0, freed: 0, age: 0, uses: 0 };
    return {
      record,
      rounds: rounds - earlier.rounds,
      freed: freed - earlier.freed,
      age: age - earlier.age,
      uses: Math.max(0, uses - earlier.uses),
    };
  });
  return {
    clock: now.clock - before.clock,
    lines: lines.filter(({ buffers }) => buffers !== 0),
    calls: calls.filter(({ repeats }) => repeats !== 0),
    watched: watched.filter(({ rounds, uses }) => rounds !== 0 || uses !== 0),
  };
}

/**
 * A running total, such as `fit` keeps of the loss, is first made by another call than later. From now on its own call
 * frees what it makes. Says whether that is all that will differ, which holds only if the two were alive at once.
 */
export function succeed(tallies: Tallies, earlier: Entry, later: Entry): boolean {
  const [from, to] = [earlier, later].map(({ origin }) => watchedOf(origin.stack.call));
  if (from === to) return true;
  const [elder, heir] = [from, to].map((wanted) => tallies.watched.find(({ record }) => record === wanted));
  const settledAt = to?.count.climb?.last.clock ?? Infinity;
  if (!heir || !from || earlier.died <= settledAt || (elder?.rounds ?? 0) > 0) return false;
  tallies.watched = tallies.watched.filter((tally) => tally !== elder);
  heir.freed++;
  return true;
}

export function addTallies(cycle: Tallies, { ledger, ops }: RepeatParts): void {
  ledger.clock += cycle.clock;
  for (const { line, buffers, bytes } of cycle.lines) {
    line.buffers += buffers;
    line.allocatedBytes += bytes;
  }
  for (const { call, repeats } of cycle.calls) {
    call.repeats += repeats;
    if (call.repeats > ops.mostRepeats) ops.mostRepeats = call.repeats;
  }
  for (const added of cycle.watched) added.record.repeat(added);
}
