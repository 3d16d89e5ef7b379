// Finds the largest count that fits with few traces. Extrapolation only chooses what to trace next, never the answer.
import { PHASES } from '../records.js';
import { fitsIn } from './margin.js';
import type { Trace } from './plan.js';

/** The program failed at this setting, which it may not do at another. */
export interface Failure {
  failure: string;
}

export type Outcome = Trace | Failure;

export interface Found {
  largest: number | null;
  /** Why the search went no higher, where that was not the memory. */
  ceiling: Failure | 'samples' | 'flat' | 'cap' | null;
}

interface Probe {
  count: number;
  trace: Trace;
}

const SECOND_COUNT = 8;
/** A script may build data for the batch in JavaScript, so one leap goes no further than this. */
const MAX_LEAP = 64;
/** TF.js holds a shape in 32-bit integers. */
const MAX_COUNT = 2 ** 31 - 1;
/** After this many guesses, every other one halves the range, so that a curve cannot slow the search to a crawl. */
const TRUSTED_GUESSES = 5;

export function hasFailed(outcome: Outcome): outcome is Failure {
  return 'failure' in outcome;
}

/** The largest count in a range that would fit, if each phase went on as it does between two probes. */
function guess(poolBytes: number, [a, b]: [Probe, Probe], low: number, high: number, power: number): number {
  const fitsAt = (count: number): boolean => {
    const along = (count ** power - a.count ** power) / (b.count ** power - a.count ** power);
    const line = (of: (trace: Trace) => number): number => of(a.trace) + along * (of(b.trace) - of(a.trace));
    return fitsIn(poolBytes, {
      ...b.trace,
      peakBytes: Math.max(...PHASES.map((phase) => line(({ phasePeaks }) => phasePeaks[phase]))),
      kernelBytes: Math.max(
        0,
        line(({ kernelBytes }) => kernelBytes),
      ),
      largestFreedBytes: line(({ largestFreedBytes }) => largestFreedBytes),
    });
  };
  let [fitting, tooLarge] = [low, high + 1];
  while (tooLarge - fitting > 1) {
    const middle = Math.floor((fitting + tooLarge) / 2);
    if (fitsAt(middle)) fitting = middle;
    else tooLarge = middle;
  }
  return fitting;
}

function areAlike(a: Trace, b: Trace): boolean {
  return PHASES.every((phase) => a.phasePeaks[phase] === b.phasePeaks[phase]);
}

/**
 * The least count that gives the same trace as `flat`, since a larger one ran on no more data than that. `growing` are
 * the earlier probes. Where the peak rose in a line, the first two guesses settle it.
 */
function* searchDataEnd(growing: Probe[], flat: Probe): Generator<number, number, Outcome> {
  let [low, high] = [growing.at(-1)?.count ?? 0, flat.count];
  const [a, b] = growing.slice(-2);
  const sum = ({ trace }: Probe): number => PHASES.reduce((bytes, phase) => bytes + trace.phasePeaks[phase], 0);
  const onLine = a && b ? Math.round(b.count + ((sum(flat) - sum(b)) * (b.count - a.count)) / (sum(b) - sum(a))) : 0;
  const guesses = [onLine, onLine - 1, onLine + 1];
  while (high - low > 1) {
    const count = guesses.find((guess) => guess > low && guess < high) ?? Math.floor((low + high) / 2);
    const outcome = yield count;
    if (!hasFailed(outcome) && areAlike(outcome, flat.trace)) high = count;
    else low = count;
  }
  return high;
}

/** Yields the counts to trace. `power` is how memory is thought to grow with the count: 1 for a batch. */
export function* searchLargest(poolBytes: number, power: number): Generator<number, Found, Outcome> {
  const probes: Probe[] = [];
  let best: Probe | null = null;
  let [low, high] = [0, MAX_COUNT + 1];
  let ceiling: Found['ceiling'] = null;
  for (let count = 1, round = 1; ; round++) {
    const outcome = yield count;
    if (hasFailed(outcome)) {
      // Some programs cannot take a batch of 1.
      if (count === 1) low = 1;
      else [high, ceiling] = [count, outcome];
    } else if (fitsIn(poolBytes, outcome)) {
      if (outcome.samples !== null) return { largest: outcome.samples, ceiling: 'samples' };
      if (best && count >= 2 * low && areAlike(best.trace, outcome)) {
        const growing = probes.filter(({ trace }) => !areAlike(trace, outcome));
        return { largest: yield* searchDataEnd(growing, probes[growing.length] ?? best), ceiling: 'flat' };
      }
      [best, low] = [{ count, trace: outcome }, count];
      probes.push(best);
    } else {
      [high, ceiling] = [count, null];
      probes.push({ count, trace: outcome });
    }
    if (low === MAX_COUNT) return { largest: low, ceiling: 'cap' };
    if (high - low <= 1) return { largest: best?.count ?? null, ceiling };

    const top = Math.min(high - 1, low * MAX_LEAP);
    const isBounded = high <= MAX_COUNT;
    if (!best) count = 2;
    else if (ceiling || (isBounded && round > TRUSTED_GUESSES && round % 2 === 0)) count = Math.floor((low + high) / 2);
    else if (probes.length < 2) count = SECOND_COUNT;
    else count = guess(poolBytes, probes.slice(-2) as [Probe, Probe], low + 1, top, power);
  }
}
