/** A share of the run's time that some slow work may take. Unused time is saved up, to a limit. */
export class Allowance {
  readonly #share: number;
  readonly #mostMs: number;
  #savedMs: number;
  #countedToMs = 0;
  #isOpen = true;
  #lastCostMs = 0;

  constructor(share: number, mostMs: number) {
    this.#share = share;
    this.#mostMs = mostMs;
    this.#savedMs = mostMs;
  }

  /** For one that was closed when it was last asked. */
  get opensAtMs(): number {
    return this.#countedToMs + (this.#toReopenMs() - this.#savedMs) / this.#share;
  }

  isOpen(nowMs: number): boolean {
    this.#savedMs = Math.min(this.#mostMs, this.#savedMs + (nowMs - this.#countedToMs) * this.#share);
    this.#countedToMs = nowMs;
    this.#isOpen = this.#savedMs > (this.#isOpen ? 0 : this.#toReopenMs());
    return this.#isOpen;
  }

  spend(costMs: number): void {
    // A turn that the system interrupted looks slow. One that is slow is slow twice.
    this.#savedMs -= this.#lastCostMs === 0 ? costMs : Math.min(costMs, 2 * this.#lastCostMs);
    this.#lastCostMs = costMs;
  }

  /**
   * Once spent, it waits until it can pay for a few turns in a row. Otherwise the reading after a step's longest
   * phase would take every turn, and the step's end would get none.
   */
  #toReopenMs(): number {
    return Math.min(3 * this.#lastCostMs, this.#mostMs / 2);
  }
}
