import type { ReadingDepth } from '../core/probe.js';
import { TimeBudget } from './time-budget.js';

export interface Paced<Value> {
  value: Value;
  /** The bytes that the tensors held when the value was read. */
  heldBytes: number;
  /** The value was read earlier, when the tensors held about as many bytes. */
  carried: boolean;
}

/** How far the tensors may have moved, as a share, while an earlier reading still stands in. */
export interface Tolerance {
  usual: number;
  /** The wider tolerance that holds once the time for readings at new levels is spent too. */
  pressed: number;
  /** A move of this many bytes counts as none. */
  negligibleBytes?: number;
}

/** A step comes back to the same few levels: at rest, after each pass, and at its peak. */
const LEVELS = 6;
const NEGLIGIBLE_BYTES = 64 * 1024;

/** A reading that is too slow to take every time. With no time for it, one taken at about as many tensor bytes is reused. */
export class PacedReading<Value> {
  readonly #read: (depth: ReadingDepth) => Value;
  readonly #tolerance: Tolerance;
  readonly #budgets = { cheap: new TimeBudget(0.001, 2), full: new TimeBudget(0.004, 5) };
  readonly #forNewLevels = new TimeBudget(0.02, 300);
  /** Oldest first. */
  readonly #earlier: Paced<Value>[] = [];

  constructor(read: (depth: ReadingDepth) => Value, tolerance: Tolerance) {
    this.#read = read;
    this.#tolerance = tolerance;
  }

  /** The next time that a cheap reading can be afforded. */
  get carriesUntilMs(): number {
    return this.#budgets.cheap.opensAtMs;
  }

  at(depth: ReadingDepth, heldBytes: number): Paced<Value> {
    const { usual, pressed, negligibleBytes = NEGLIGIBLE_BYTES } = this.#tolerance;
    const nearest = this.#nearest(heldBytes);
    const distance = nearest ? Math.abs(nearest.heldBytes - heldBytes) - negligibleBytes : Infinity;
    const isNear = distance <= usual * heldBytes;
    const startMs = performance.now();
    let budget = depth === 'exact' ? undefined : this.#budgets[depth];
    if (budget && !budget.isOpen(startMs)) {
      budget = this.#forNewLevels;
      if (nearest && (isNear || (distance <= pressed * heldBytes && !budget.isOpen(startMs)))) return nearest;
    }
    const value = this.#read(depth);
    budget?.spend(performance.now() - startMs);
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
