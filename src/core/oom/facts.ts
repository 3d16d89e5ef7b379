import type { Reading } from '../reading.js';
import type { Phase } from '../records.js';
import type { Site } from '../source-lines.js';

/** The largest tensor that a kernel read or made. */
export interface Extent {
  elements: number;
  shape: readonly number[];
}

/** An allocation failed. The snapshot `oom` comes just before this record. */
export interface FailureRecord {
  type: 'oom';
  /**
   * `native`: TensorFlow threw. `array`: JavaScript could not make a typed array. `wasm`: the wasm heap gave no memory.
   * `upload`: an array is about to be copied and cannot fit, so it counts only if the process goes no further.
   */
  source: 'native' | 'array' | 'wasm' | 'upload';
  device: string | null;
  requestedBytes: number | null;
  requestedShape: readonly number[] | null;
  /** The error gave no size, so the request was worked out from the kernel's inputs. */
  requestInferred: boolean;
  op: string | null;
  layer: string | null;
  phase: Phase;
  site: Site | null;
  /** The error was seen only after its scopes had freed their tensors. */
  unwound: boolean;
  /** Where earlier steps ran the same kernel at the same place: the most that they gave it, and what it had now. */
  growth: { before: Extent; now: Extent } | null;
}

/** What the launcher found out after the process had died. */
export interface DeathRecord {
  type: 'death';
  /** The V8 heap, where Node itself reported that it was full. */
  fullHeap: { usedBytes: number; limitBytes: number } | null;
  /** The host's gauges. */
  reading: Reading;
}

/** `oom-again` is a failure that came too soon after others to be described. */
export type OomRecord = FailureRecord | DeathRecord | { type: 'oom-again' };
