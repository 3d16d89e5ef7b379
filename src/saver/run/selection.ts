// A read needs one value while the program still holds many others, most of which it will dispose unread. These choose
// the calls to run for it, and those of them that stay in the record, so that their outputs need not be kept.
import type { Call, Value } from '../record/graph.js';
import type { KernelRecord } from '../record/record.js';

/** A read that needs this share of the waiting work runs the rest too, which would otherwise pin its inputs. */
const LARGE_SHARE = 0.25;

function addAncestors(calls: Set<Call>, values: readonly Value[]): void {
  for (const { call } of values) if (call) calls.add(call);
  for (const { inputs } of calls) for (const { call } of inputs) if (call) calls.add(call);
}

export function totalCost(calls: Iterable<Call>): number {
  let cost = 0;
  for (const call of calls) cost += call.cost;
  return cost;
}

export interface Selection {
  /** In the program's order. */
  calls: Call[];
  /** Those that may stay in the record, the cheapest for their bytes first. */
  mayStay: Call[];
}

export function selectFor(record: KernelRecord, wanted: readonly Value[]): Selection {
  const targets = new Set(wanted);
  const needed = new Set<Call>();
  addAncestors(needed, wanted);
  const isLarge = totalCost(needed) >= LARGE_SHARE * record.freshCost;
  if (isLarge) {
    for (const { outputs } of record.fresh) {
      for (const output of outputs) if (output.readers === 0 && output.isWanted) targets.add(output);
    }
    addAncestors(needed, [...targets]);
  }
  const calls = [...needed].sort((a, b) => a.serial - b.serial);
  const price = ({ cost, outputs }: Call): number => cost / outputs.reduce((sum, { bytes }) => sum + bytes, 0);
  // No call is put off twice, or a loop with a read in it would repeat all its earlier passes.
  const canStay = ({ hasRun, outputs }: Call): boolean => !hasRun && !outputs.some((output) => targets.has(output));
  return { calls, mayStay: isLarge ? calls.filter(canStay).sort((a, b) => price(a) - price(b)) : [] };
}

/** The first calls, as far as `cost` goes. */
export function within(calls: Call[], cost: number): Set<Call> {
  let left = cost;
  return new Set(
    calls.filter((call) => {
      left -= call.cost;
      return left >= 0;
    }),
  );
}
