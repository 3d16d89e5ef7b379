import type { LineTotals } from '../../core/records.js';
import type { Source } from '../leaks/watched-call.js';
import type { Entry } from '../ledger/entries.js';
import type { Call } from '../stacks/stack-table.js';
import type { Tracker } from '../tracker.js';

/** The running totals that even a steady step adds to: as they stand, or what one cycle adds to each. */
export interface Tallies {
  clock: number;
  lines: { line: LineTotals; buffers: number; bytes: number }[];
  calls: { call: Call; repeats: number }[];
  sources: { source: Source; rounds: number; freed: number; age: number; uses: number }[];
}

export function takeTallies(tracker: Tracker): Tallies {
  const { stacks } = tracker.origins;
  const tallies: Tallies = { clock: tracker.ledger.clock, lines: [], calls: [], sources: [] };
  for (const line of stacks.lines.values()) {
    tallies.lines.push({ line, buffers: line.buffers, bytes: line.allocatedBytes });
  }
  for (const call of stacks.calls.values()) {
    const { repeats, source } = call;
    tallies.calls.push({ call, repeats });
    if (!source) continue;
    const { rounds, freed, age, usesSinceRise: uses } = source;
    tallies.sources.push({ source, rounds, freed, age, uses });
  }
  return tallies;
}

/** Leaves out the totals that have not moved. Lines and calls are only ever added, and so keep their places. */
export function talliesSince(before: Tallies, tracker: Tracker): Tallies {
  const now = takeTallies(tracker);
  const sourcesBefore = new Map(before.sources.map((tally) => [tally.source, tally]));
  const lines = now.lines.map(({ line, buffers, bytes }, at) => ({
    line,
    buffers: buffers - (before.lines[at]?.buffers ?? 0),
    bytes: bytes - (before.lines[at]?.bytes ?? 0),
  }));
  const calls = now.calls.map(({ call, repeats }, at) => ({
    call,
    repeats: repeats - (before.calls[at]?.repeats ?? 0),
  }));
  const sources = now.sources.map(({ source, rounds, freed, age, uses }) => {
    const earlier = sourcesBefore.get(source) ?? { rounds: 0, freed: 0, age: 0, uses: 0 };
    return {
      source,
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
    sources: sources.filter(({ rounds, uses }) => rounds !== 0 || uses !== 0),
  };
}

/**
 * A running total, such as `fit` keeps of the loss, is first made by another call than later. From now on its own source
 * frees what it makes. Says whether that is all that will differ, which takes the two to have been alive at once.
 */
export function succeed(tallies: Tallies, earlier: Entry, later: Entry): boolean {
  const [from, to] = [earlier.origin.stack.call.source, later.origin.stack.call.source];
  if (from === to) return true;
  const [elder, heir] = [from, to].map((wanted) => tallies.sources.find(({ source }) => source === wanted));
  const settledAt = to?.count.climb?.last.clock ?? Infinity;
  if (!heir || !from || earlier.died <= settledAt || (elder?.rounds ?? 0) > 0) return false;
  tallies.sources = tallies.sources.filter((tally) => tally !== elder);
  heir.freed++;
  return true;
}

export function addTallies(cycle: Tallies, { ledger, calls }: Tracker): void {
  ledger.clock += cycle.clock;
  for (const { line, buffers, bytes } of cycle.lines) {
    line.buffers += buffers;
    line.allocatedBytes += bytes;
  }
  for (const { call, repeats } of cycle.calls) {
    call.repeats += repeats;
    if (call.repeats > calls.mostRepeats) calls.mostRepeats = call.repeats;
  }
  for (const added of cycle.sources) added.source.repeat(added);
}
