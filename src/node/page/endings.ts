// How a page's run can end, in the terms of a process's end.
import type { RunEnd } from '../../core/records.js';

/** The page closed itself, was closed, or was left for another. */
export const FINISHED: RunEnd = { exitCode: 0, signal: null, error: null };

export function stoppedBy(signal: NodeJS.Signals): RunEnd {
  return { exitCode: null, signal, error: null };
}

export function failedWith(error: string): RunEnd {
  return { exitCode: 1, signal: null, error };
}
