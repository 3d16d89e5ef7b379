import type { LineTotals } from '../../core/records.js';
import type { Source } from '../leaks/source.js';
import type { Call } from '../stack-table.js';
import type { Tracker } from '../tracker.js';

/** The running totals that even a steady step adds to: as they stand, or what one cycle adds to each. */
export interface Tallies {
  clock: number;
  lines: { line: LineTotals; buffers: number; bytes: number }[];
  calls: { call: Call; repeats: number }[];
  sources: { source: Source; rounds: number; freed: number; age: number; uses: number }[];
  /** The calls and the sources that there were. */
  known: number;
}

function knownTo({ origins, leaks }: Tracker): number {
  return origins.stacks.calls.size + leaks.sourceCount;
}

export function takeTallies(tracker: Tracker): Tallies {
  const { stacks } = tracker.origins;
  const tallies: Tallies = { clock: tracker.ledger.clock, lines: [], calls: [], sources: [], known: knownTo(tracker) };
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

/** Leaves out the totals that have not moved. Null where there are new ones. */
export function talliesSince(before: Tallies, tracker: Tracker): Tallies | null {
  if (knownTo(tracker) !== before.known) return null;
  return {
    known: 0,
    clock: tracker.ledger.clock - before.clock,
    lines: before.lines
      .filter(({ line, buffers }) => line.buffers !== buffers)
      .map(({ line, buffers, bytes }) => ({
        line,
        buffers: line.buffers - buffers,
        bytes: line.allocatedBytes - bytes,
      })),
    calls: before.calls
      .filter(({ call, repeats }) => call.repeats !== repeats)
      .map(({ call, repeats }) => ({ call, repeats: call.repeats - repeats })),
    sources: before.sources
      .filter(({ source, rounds, uses }) => source.rounds !== rounds || source.usesSinceRise > uses)
      .map(({ source, rounds, freed, age, uses }) => ({
        source,
        rounds: source.rounds - rounds,
        freed: source.freed - freed,
        age: source.age - age,
        uses: Math.max(0, source.usesSinceRise - uses),
      })),
  };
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
