/** A share of the run's time that some slow work may take. Unused time is saved up, to a limit. */
export class TimeBudget {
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

  /** When a spent budget will allow the work again. It holds only after `isOpen` has said no. */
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
    // Work that the system interrupted looks slow once, so it is charged at most twice what it cost the last time.
    this.#savedMs -= this.#lastCostMs === 0 ? costMs : Math.min(costMs, 2 * this.#lastCostMs);
    this.#lastCostMs = costMs;
  }

  /**
   * A spent budget waits until it can pay for a few readings in a row. Otherwise the reading after a step's longest
   * phase would always come first, and the step's end would never be read.
   */
  #toReopenMs(): number {
    return Math.min(3 * this.#lastCostMs, this.#mostMs / 2);
  }
}
