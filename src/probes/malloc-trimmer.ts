// Keeps the profiler from multiplying a program's resident memory.
//
// TensorFlow asks malloc for aligned blocks, and glibc cuts a sliver off each end. While a small object lives in such a
// sliver, the freed block is a few bytes too short for the next tensor of its size, so the heap grows by another.
// Whether that happens once or on every step depends on the heap's layout, which any profiler shifts.
import type { TensorBytes } from '../core/probe.js';
import { MIB } from '../core/units.js';

export interface TrimmableHeap {
  residentBytes(): number;
  /** Freed, whether or not its pages are resident. */
  keptBytes(): number;
  /** Hands the pages of free blocks back to the system. */
  trim(): void;
}

/** An ordinary training keeps up to about three times its tensors' peak. It is left as it is. */
const KEPT_PER_PEAK_BYTE = 3;
const KEPT_ANYWAY_BYTES = 32 * MIB;
/** RSS rises by a few MiB a millisecond at most, and far more slowly among small tensors, whose ops can ill afford a look. */
const LOOK_EVERY_MS = { large: 10, small: 200 };
const SMALL_PEAK_BYTES = 4 * MIB;

/** Trims the heap whenever far more of it is free and resident than the tensors have ever needed. */
export class MallocTrimmer {
  readonly #heap: TrimmableHeap;
  /** What was resident beside the tensors and the free blocks, when that was last known. */
  #floorBytes: number;
  #leniency = 1;
  #lookedMs = -Infinity;
  #trimmedAtStep = -Infinity;

  constructor(heap: TrimmableHeap) {
    this.#heap = heap;
    this.#floorBytes = heap.residentBytes();
  }

  /** Says whether it trimmed. */
  look(nowMs: number, { bytes, peakBytes }: TensorBytes, steps: number): boolean {
    if (nowMs - this.#lookedMs < (peakBytes < SMALL_PEAK_BYTES ? LOOK_EVERY_MS.small : LOOK_EVERY_MS.large))
      return false;
    this.#lookedMs = nowMs;
    const ceilingBytes = this.#leniency * (KEPT_PER_PEAK_BYTE * peakBytes + KEPT_ANYWAY_BYTES);
    const besideTensors = this.#heap.residentBytes() - bytes;
    if (besideTensors - this.#floorBytes <= ceilingBytes) return false;
    const keptBytes = this.#heap.keptBytes();
    if (keptBytes <= ceilingBytes) {
      // Something other than free blocks has grown.
      this.#floorBytes = besideTensors - keptBytes;
      return false;
    }
    if (steps > 0 && steps - this.#trimmedAtStep <= 1) {
      // One step touches all of these pages, so another trim would only slow the next.
      this.#leniency *= 2;
      return false;
    }
    this.#heap.trim();
    this.#floorBytes = this.#heap.residentBytes() - bytes;
    this.#trimmedAtStep = steps;
    return true;
  }
}
