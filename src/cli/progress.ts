// A progress line for long work. It goes to standard error, and only where that is a terminal.
import { printable } from '../core/printable.js';
import type { Profile } from '../core/profile.js';
import { type OpenOptions, openProfile } from '../node/input/open-profile.js';
import { writeStderr } from '../node/say.js';

export interface Progress {
  /** Says what is under way, and how much of it is done, from 0 to 1, where that is known. Cheap to call often. */
  update(text: string, fraction?: number): void;
  /** Takes the line away. Call it before printing, and in a `finally`. */
  stop(): void;
}

export interface ProgressOptions {
  /** A program writes to the same terminal. The line then keeps to the last row, and the program scrolls above it. */
  besideProgram?: boolean;
}

/** Work that ends sooner shows nothing. */
const FIRST_DRAW_MS = 400;
const REDRAW_MS = 100;
const BAR_CELLS = 20;
const FATAL_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const [SAVE_CURSOR, RESTORE_CURSOR, ERASE_LINE, WHOLE_SCREEN] = ['\x1b7', '\x1b8', '\x1b[2K', '\x1b[r'];
/** Scrolls by a row if the cursor is on the last one, and leaves it where it was in the text. */
const MAKE_ROOM = '\x1bD\x1b[A';

/** With wrapping off, a line that is too long for the terminal stays on its row. */
function unwrapped(line: string): string {
  return `${ERASE_LINE}\x1b[?7l${line}\x1b[?7h`;
}

function bar(fraction: number): string {
  const done = Math.min(1, Math.max(0, fraction));
  return `[${'#'.repeat(Math.round(done * BAR_CELLS)).padEnd(BAR_CELLS, '.')}] ${Math.floor(100 * done)}%  `;
}

class TerminalProgress implements Progress {
  readonly #besideProgram: boolean;
  readonly #startMs = performance.now();
  readonly #timer = setInterval(() => this.#draw(), REDRAW_MS).unref();
  #nextDrawMs = this.#startMs + FIRST_DRAW_MS;
  #text: string;
  #fraction: number | undefined;
  /** The terminal's height at the last draw, or null while nothing is on it. */
  #drawnRows: number | null = null;

  constructor(text: string, besideProgram: boolean) {
    this.#text = text;
    this.#besideProgram = besideProgram;
    process.on('exit', this.stop);
    if (besideProgram) for (const signal of FATAL_SIGNALS) process.on(signal, this.#onSignal);
  }

  update(text: string, fraction?: number): void {
    this.#text = text;
    this.#fraction = fraction;
    this.#draw();
  }

  readonly stop = (): void => {
    clearInterval(this.#timer);
    this.#nextDrawMs = Infinity;
    process.off('exit', this.stop);
    for (const signal of FATAL_SIGNALS) process.off(signal, this.#onSignal);
    if (this.#drawnRows === null) return;
    const lastRow = `${SAVE_CURSOR}${WHOLE_SCREEN}\x1b[${this.#drawnRows};1H${ERASE_LINE}${RESTORE_CURSOR}`;
    writeStderr(this.#besideProgram ? lastRow : `\r${ERASE_LINE}`);
    this.#drawnRows = null;
  };

  /** Gives the terminal its last row back, and lets the signal do what it would have done. */
  readonly #onSignal = (signal: NodeJS.Signals): void => {
    this.stop();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };

  #draw(): void {
    const now = performance.now();
    const rows = process.stderr.rows ?? 0;
    if (now < this.#nextDrawMs || (this.#besideProgram && rows < 3)) return;
    this.#nextDrawMs = now + REDRAW_MS;
    const seconds = Math.floor((now - this.#startMs) / 1000);
    const line = unwrapped(
      `${this.#fraction === undefined ? '' : bar(this.#fraction)}${printable(this.#text)}  ${seconds}s`,
    );
    // One write, so that nothing of the program's can come between saving the cursor and restoring it.
    const room = rows === this.#drawnRows ? '' : MAKE_ROOM;
    const onLastRow = `${room}${SAVE_CURSOR}\x1b[1;${rows - 1}r\x1b[${rows};1H\x1b[0m${line}${RESTORE_CURSOR}`;
    writeStderr(this.#besideProgram ? onLastRow : `\r${line}\r`);
    this.#drawnRows = rows;
  }
}

export function startProgress(text: string, { besideProgram = false }: ProgressOptions = {}): Progress {
  const isShown = process.stderr.isTTY && process.env.TERM !== 'dumb';
  return isShown ? new TerminalProgress(text, besideProgram) : { update() {}, stop() {} };
}

/** `openProfile`, with progress while a large capture is read. */
export function openProfileWithProgress(target: string, options: Omit<OpenOptions, 'onProgress'> = {}): Profile {
  const text = `Reading ${target}`;
  const progress = startProgress(text);
  try {
    // A pipe has no size.
    const onProgress = (read: number, total: number): void =>
      progress.update(text, total > 0 ? read / total : undefined);
    return openProfile(target, { ...options, onProgress });
  } finally {
    progress.stop();
  }
}
