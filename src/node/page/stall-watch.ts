import { say } from '../say.js';

/** Long enough for a page that has loaded to fetch TF.js on a slow machine. */
const STALL_MS = 15_000;
/** The records of a page's last work come this long after it, at the most. */
const LAST_RECORDS_MS = 2000;
const HOW_TO_END =
  'the page has made no tensor for a while. The run goes on until window.close(), --duration or Ctrl-C';

/**
 * With no window and no `--duration`, a page that has nothing to profile would keep the run open for ever. This calls
 * `onStall` once a page has been quiet for a while without TF.js, or after a failure. Of any other, it tells the user.
 */
export class StallWatch {
  readonly #onStall: (error: string | null) => void;
  readonly #cannotStart: () => boolean;
  readonly #loading = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #hasEngine = false;
  #error: string | null = null;
  #errorMs = 0;
  #hasTold = false;

  /** `cannotStart` says whether a backend has failed, and the page has made no tensor on another. */
  constructor(onStall: (error: string | null) => void, cannotStart: () => boolean) {
    this.#cannotStart = cannotStart;
    this.#onStall = onStall;
  }

  /** However long a page takes to load, it may yet bring TF.js. */
  noteLoading(frameId: string, isLoading: boolean): void {
    if (isLoading) this.#loading.add(frameId);
    else this.#loading.delete(frameId);
    this.noteActivity();
  }

  noteActivity(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#stalled(), STALL_MS).unref();
  }

  noteError(error: string): void {
    this.#error = error;
    this.#errorMs = performance.now();
    this.noteActivity();
  }

  /** TF.js has loaded or has done some work, so an earlier error did not stop the page. */
  noteTfjs(): void {
    this.#hasEngine = true;
    if (performance.now() - this.#errorMs > LAST_RECORDS_MS) this.#error = null;
    this.noteActivity();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #stalled(): void {
    if (this.#loading.size > 0 && this.#error === null) return;
    if (!this.#hasEngine || this.#error !== null || this.#cannotStart()) this.#onStall(this.#error);
    else if (!this.#hasTold) say(HOW_TO_END);
    this.#hasTold = true;
  }
}
