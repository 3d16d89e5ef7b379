/** A `tidy` that runs for this long holds a loop, and what outlives the loop's passes in it is worth watching. */
const LONG_TIDY_MS = 1000;

/** Counts the `tidy` calls that are running outside every op. */
export class Tidies {
  #running = 0;
  /** The outer ones that are long, and those that have run since the last check. */
  #long = 0;
  #lasting = 0;
  #checkedMs = 0;

  get isRunning(): boolean {
    return this.#running > 0;
  }

  /** No `tidy` is running that will soon clean up. A scope that was opened by hand may never be closed. */
  get isAtRest(): boolean {
    return this.#running <= this.#long;
  }

  /** More than one that will soon clean up is running. */
  get isNested(): boolean {
    return this.#running > this.#long + 1;
  }

  start(): void {
    this.#running++;
  }

  end(): void {
    const running = --this.#running;
    if (running < this.#long) this.#long = running;
    if (running < this.#lasting) this.#lasting = running;
  }

  /** Called now and then. One that was running at the last check too is long. */
  noteLongOnes(nowMs: number): void {
    if (nowMs - this.#checkedMs < LONG_TIDY_MS) return;
    this.#checkedMs = nowMs;
    this.#long = this.#lasting;
    this.#lasting = this.#running;
  }
}
