import type { ReadingDepth } from '../core/probe.js';
import { Allowance } from './allowance.js';

export interface Paced<Value> {
  value: Value;
  /** The bytes that the tensors held when it was read. */
  heldBytes: number;
  /** It was read earlier, at about the same level of memory. */
  carried: boolean;
}

export interface Pace {
  /** How far the tensors may have moved, as a share, before an earlier reading no longer stands in. */
  tolerance: number;
  /** Pays for readings at new levels, when the usual time is spent. Without it, they are always taken. */
  reserve?: Allowance;
}

/** A step comes back to the same few levels: at rest, after each pass, and at its peak. */
const LEVELS = 6;
const NEGLIGIBLE_BYTES = 64 * 1024;
/** Beyond this an earlier reading would say nothing of the present. */
const FARTHEST = 0.25;

/** A reading that is too slow to take every time. Where the clock does not allow it, one from a like moment stands in. */
export class PacedReading<Value> {
  readonly #read: (depth: ReadingDepth) => Value;
  readonly #pace: Pace;
  readonly #allowances = { cheap: new Allowance(0.004, 3), full: new Allowance(0.004, 8) };
  /** Oldest first. */
  readonly #earlier: Paced<Value>[] = [];

  constructor(read: (depth: ReadingDepth) => Value, pace: Pace) {
    this.#read = read;
    this.#pace = pace;
  }

  /** Null only where there is a reserve, and it is spent. */
  at(depth: ReadingDepth, heldBytes: number): Paced<Value> | null {
    const { tolerance, reserve } = this.#pace;
    const nearest = this.#nearest(heldBytes);
    const distance = nearest ? Math.abs(nearest.heldBytes - heldBytes) - NEGLIGIBLE_BYTES : Infinity;
    const isNear = distance <= tolerance * heldBytes;
    const startMs = performance.now();
    let payer = depth === 'exact' ? undefined : this.#allowances[depth];
    if (payer && !payer.isOpen(startMs)) {
      if (isNear) return nearest;
      if (reserve && !reserve.isOpen(startMs)) return distance <= FARTHEST * heldBytes ? nearest : null;
      payer = reserve;
    }
    const value = this.#read(depth);
    payer?.spend(performance.now() - startMs);
    if (nearest && isNear) this.#earlier.splice(this.#earlier.indexOf(nearest), 1);
    if (this.#earlier.push({ value, heldBytes, carried: true }) > LEVELS) this.#earlier.shift();
    return { value, heldBytes, carried: false };
  }

  #nearest(heldBytes: number): Paced<Value> | null {
    let nearest: Paced<Value> | null = null;
    for (const earlier of this.#earlier) {
      if (!nearest || Math.abs(earlier.heldBytes - heldBytes) <= Math.abs(nearest.heldBytes - heldBytes)) {
        nearest = earlier;
      }
    }
    return nearest;
  }
}
