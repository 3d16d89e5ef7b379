// The limits that `report` holds a run to.
import { totalOf } from './categories.js';
import { InputError } from './input-error.js';
import { processMemoryOf } from './process-memory.js';
import type { Profile } from './profile.js';
import { tensorBytesOf } from './snapshot.js';

export interface BudgetCheck {
  of: 'tensors' | 'rss';
  bytes: number;
  limitBytes: number;
  /** `at-least`: the peak itself is not known. `untrimmed`: what RSS would have reached, had the profiler not trimmed malloc. */
  basis: 'measured' | 'at-least' | 'untrimmed';
  isOver: boolean;
}

/** A killed run may have written a peak to its timeline, and no snapshot of it. */
export function checkPeak({ snapshots, recording }: Profile, limitBytes: number): BudgetCheck {
  const inSteps = recording?.timeline.map(({ peak }) => totalOf(peak)) ?? [];
  const bytes = Math.max(0, ...snapshots.map(tensorBytesOf), ...inSteps);
  return { of: 'tensors', bytes, limitBytes, basis: 'measured', isOver: bytes > limitBytes };
}

/** A run whose RSS is not known never passes. */
export function checkRss({ recording }: Profile, limitBytes: number): BudgetCheck {
  const memory = recording && processMemoryOf(recording);
  const check = (bytes: number, basis: BudgetCheck['basis']): BudgetCheck => {
    return { of: 'rss', bytes, limitBytes, basis, isOver: bytes > limitBytes };
  };
  if (memory) {
    const { peakRssBytes, untrimmedBytes } = memory;
    const isOverUntrimmed = peakRssBytes <= limitBytes && untrimmedBytes !== null && untrimmedBytes > limitBytes;
    return isOverUntrimmed ? check(untrimmedBytes, 'untrimmed') : check(peakRssBytes, 'measured');
  }
  const highestBytes = recording?.highest.rss ?? 0;
  if (highestBytes > limitBytes) return check(highestBytes, 'at-least');
  throw new InputError(
    recording
      ? "--max-rss needs the process's peak RSS, which this capture lacks: it is of a page, a dry run or an older release"
      : '--max-rss needs the capture, since a text report has no peak RSS. Name the folder that holds both',
  );
}
