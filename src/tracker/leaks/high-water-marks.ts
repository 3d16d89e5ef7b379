import type { Climb, High, Progress } from '../../core/leaks/evidence.js';

/** Follows the new highs of one quantity, in constant memory. */
export class HighWaterMarks {
  climb: Climb | null = null;
  #gapRounds = 0;
  /** The high that becomes the middle one when the highs next double. */
  #nextMiddle: High | null = null;

  get highest(): number {
    return this.climb?.last.value ?? 0;
  }

  get highs(): number {
    return this.climb?.highs ?? 0;
  }

  rise(value: number, round: number, { clock, steps, iterations }: Progress): void {
    const high = { value, round, clock, steps, iterations };
    const { climb } = this;
    if (!climb) {
      this.climb = { highs: 1, first: high, middle: high, last: high, gapClock: 0, gapIterations: 0 };
      this.#nextMiddle = high;
      return;
    }
    this.#gapRounds = Math.max(this.#gapRounds, round - climb.last.round);
    climb.gapClock = Math.max(climb.gapClock, clock - climb.last.clock);
    climb.gapIterations = Math.max(climb.gapIterations, iterations - climb.last.iterations);
    climb.last = high;
    const highs = ++climb.highs;
    if ((highs & (highs - 1)) !== 0) return;
    climb.middle = this.#nextMiddle ?? high;
    this.#nextMiddle = high;
  }

  /** It has gone without a new high for much longer than it ever did before. */
  isLevel(round: number): boolean {
    return this.climb === null || round - this.climb.last.round > 2 * this.#gapRounds + 2;
  }

  reset(): void {
    this.climb = null;
    this.#gapRounds = 0;
  }
}
