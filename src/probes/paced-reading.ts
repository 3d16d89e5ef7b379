import type { ReadingDepth } from '../core/probe.js';
import { Allowance } from './allowance.js';

export interface Paced<Value> {
  value: Value;
  /** The bytes that the tensors held when it was read. */
  heldBytes: number;
  /** It was read earlier, at about the same level of memory. */
  carried: boolean;
}

/** How far the tensors may have moved, as a share, while an earlier reading still stands in. */
export interface Tolerance {
  usual: number;
  /** Once the time for readings at new levels is spent too. */
  pressed: number;
  /** A move of this many bytes counts as none. */
  negligibleBytes?: number;
}

/** A step comes back to the same few levels: at rest, after each pass, and at its peak. */
const LEVELS = 6;
const NEGLIGIBLE_BYTES = 64 * 1024;

/** A reading that is too slow to take every time. Where the clock does not allow it, one from a like moment stands in. */
export class PacedReading<Value> {
  readonly #read: (depth: ReadingDepth) => Value;
  readonly #tolerance: Tolerance;
  readonly #allowances = { cheap: new Allowance(0.001, 2), full: new Allowance(0.004, 5) };
  readonly #forNewLevels = new Allowance(0.02, 300);
  /** Oldest first. */
  readonly #earlier: Paced<Value>[] = [];

  constructor(read: (depth: ReadingDepth) => Value, tolerance: Tolerance) {
    this.#read = read;
    this.#tolerance = tolerance;
  }

  /** The next time that a cheap reading can be afforded. */
  get carriesUntilMs(): number {
    return this.#allowances.cheap.opensAtMs;
  }

  at(depth: ReadingDepth, heldBytes: number): Paced<Value> {
    const { usual, pressed, negligibleBytes = NEGLIGIBLE_BYTES } = this.#tolerance;
    const nearest = this.#nearest(heldBytes);
    const distance = nearest ? Math.abs(nearest.heldBytes - heldBytes) - negligibleBytes : Infinity;
    const isNear = distance <= usual * heldBytes;
    const startMs = performance.now();
    let payer = depth === 'exact' ? undefined : this.#allowances[depth];
    if (payer && !payer.isOpen(startMs)) {
      payer = this.#forNewLevels;
      if (nearest && (isNear || (distance <= pressed * heldBytes && !payer.isOpen(startMs)))) return nearest;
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
