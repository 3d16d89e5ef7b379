/** Long enough for a page to fetch its scripts on a slow machine. */
const STALL_MS = 10_000;

/**
 * With no window and no `--duration`, a page that has nothing to profile would keep the run open for ever.
 * This calls `onStall` once a page has been quiet for a while without TF.js, or after an uncaught error.
 */
export class StallWatch {
  readonly #onStall: (error: string | null) => void;
  #timer: NodeJS.Timeout | undefined;
  #hasEngine = false;
  #error: string | null = null;

  constructor(onStall: (error: string | null) => void) {
    this.#onStall = onStall;
  }

  /** The page has loaded something, or said something. */
  noteActivity(): void {
    clearTimeout(this.#timer);
    if (this.#hasEngine && this.#error === null) return;
    this.#timer = setTimeout(() => this.#onStall(this.#error), STALL_MS).unref();
  }

  noteError(error: string): void {
    this.#error = error;
    this.noteActivity();
  }

  /** TF.js has loaded or has done some work, so an earlier error did not stop the page. */
  noteTfjs(): void {
    this.#hasEngine = true;
    this.#error = null;
    this.noteActivity();
  }
}
