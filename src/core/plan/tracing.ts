// Chooses the settings to trace.
import { InputError } from '../input-error.js';
import { formatCount } from '../units.js';
import { fitsIn } from './margin.js';
import type { Ceiling, Setting, Target, Trace, TraceOrder, WhatIfs } from './plan.js';
import { type Found, hasFailed, type Outcome, searchLargest } from './search.js';

export interface PlanRequest extends Target {
  /** `search` needs a memory, and at most one of the two is searched. `[null]` is for an unused placeholder. */
  batches: readonly (number | null)[] | 'search';
  sizes: readonly (number | null)[] | 'search';
  /** A size that is searched for is a multiple of this. */
  sizeStep: number;
  whatIfs: WhatIfs;
}

/** Yields each setting to trace and takes its outcome, so that a script and a live model can both drive it. */
export type Planning<Result> = Generator<TraceOrder, Result, Outcome>;

export function describeSetting({ batch, size }: Setting): string {
  return [batch === null ? [] : `batch ${batch}`, size === null ? [] : `size ${size}`].flat().join(' and ');
}

function failureAt(setting: Setting, failure: string): string {
  const where = describeSetting(setting);
  return where === '' ? failure : `at ${where}, ${failure}`;
}

function* traceListed(settings: Setting[]): Planning<Trace[]> {
  const traces: Trace[] = [];
  for (const setting of settings) {
    const outcome = yield setting;
    if (hasFailed(outcome)) throw new InputError(failureAt(setting, outcome.failure));
    traces.push(outcome);
  }
  return traces;
}

function ceilingOf({ ceiling }: Found): Ceiling | null {
  if (typeof ceiling !== 'string') return ceiling && 'program';
  return ceiling === 'cap' ? 'search' : 'data';
}

function ceilingWarning({ largest, ceiling }: Found, what: keyof Setting, next: Setting): string[] {
  if (ceiling === null || ceiling === 'cap') return [];
  if (ceiling === 'samples')
    return [`The batch is held to the ${formatCount(largest ?? 0, 'sample')} that fit trains on, not by the memory.`];
  if (ceiling === 'flat')
    return [
      `The peak stops growing with the ${what}, so no larger one could be traced. Give the script more data to find out.`,
    ];
  return [`The ${what} is held down by the program, not by the memory: ${failureAt(next, ceiling.failure)}`];
}

function* traceSearched(
  poolBytes: number,
  what: keyof Setting,
  settingOf: (count: number) => Setting,
): Planning<Trace[]> {
  const search = searchLargest(poolBytes, what === 'size' ? 2 : 1);
  const traces = new Map<number, Trace>();
  let firstFailure: string | undefined;
  let turn = search.next();
  while (!turn.done) {
    const outcome = yield settingOf(turn.value);
    if (hasFailed(outcome)) firstFailure ??= failureAt(settingOf(turn.value), outcome.failure);
    else traces.set(turn.value, outcome);
    turn = search.next(outcome);
  }
  if (traces.size === 0) throw new InputError(firstFailure);
  const { largest, ceiling } = turn.value;
  if (largest === 1 && ceiling === 'flat') {
    throw new InputError(
      `the ${what} makes no difference to the peak. Check that the script uses what {${what}} gives it`,
    );
  }
  // Even if nothing fits, a second trace separates the fixed memory from what grows with the batch.
  const extra = largest ?? Math.max(...traces.keys()) + 1;
  if (!traces.has(extra)) {
    const outcome = yield settingOf(extra);
    if (!hasFailed(outcome)) traces.set(extra, outcome);
  }
  if (largest === null) return [...traces.values()].slice(0, 2);
  const answer = traces.get(largest);
  if (answer) answer.ceiling = ceilingOf(turn.value);
  answer?.warnings.push(...ceilingWarning(turn.value, what, settingOf(largest + 1)));
  return [...traces].flatMap(([count, trace]) => (count > largest && fitsIn(poolBytes, trace) ? [] : trace));
}

export function* traceAll({ memoryBytes, batches, sizes, sizeStep }: PlanRequest): Planning<Trace[]> {
  const pool = memoryBytes ?? 0;
  if (sizes === 'search') {
    const batch = batches === 'search' ? 1 : (batches[0] ?? null);
    return yield* traceSearched(pool, 'size', (count) => ({ batch, size: count * sizeStep }));
  }
  const traces: Trace[] = [];
  for (const size of sizes) {
    const ofSize =
      batches === 'search'
        ? traceSearched(pool, 'batch', (batch) => ({ batch, size }))
        : traceListed(batches.map((batch) => ({ batch, size })));
    traces.push(...(yield* ofSize));
  }
  return traces;
}
