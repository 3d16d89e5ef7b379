import { closeSync, existsSync, fstatSync, readSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { CaptureRecord } from '../../core/records.js';
import type { Sink } from '../../core/sink.js';
import { CaptureEncoder } from '../../formats/capture-encoder.js';
import { HEADER } from '../../formats/capture-format.js';
import { CaptureThinner } from '../../formats/capture-thinner.js';
import { attempt } from '../../probes/attempt.js';
import { scriptOutputDir } from '../profile-flags.js';
import type { RunSettings } from '../settings.js';
import { capturesOf, claimCapture, type OpenCapture } from './run-folder.js';
import { clearWaitingFiles } from './waiting-folder.js';

/** The buffered text is a rope of many small strings, which V8 would move to its old space if they waited long. */
const MAX_BUFFERED = 4096;
/** From this size on, a capture is thinned. */
export const THIN_AFTER_BYTES = 64 * 1024 ** 2;
const COPY_BYTES = 1024 ** 2;
/** A script may insist that its folder is empty. It is taken to have looked by its first step, or after this long. */
const SET_UP_MS = 10_000;

/** How far a capture may go to be in the output folder: not enter it, enter it if it is there, or make it. */
type Access = 'none' | 'enter' | 'make';

/** Appends records to one process's capture, and keeps the file alive whatever becomes of its folder. */
export class CaptureFile implements Sink {
  readonly #settings: RunSettings;
  readonly #encoder = new CaptureEncoder();
  readonly #startMs = performance.now();
  #open: OpenCapture;
  #hasSteps = false;
  #isWaiting: boolean;
  #buffered = `${HEADER}\n`;
  #length = 0;
  #thinner: CaptureThinner | null = null;

  constructor(settings: RunSettings) {
    this.#settings = settings;
    this.#isWaiting = !this.#mayEnter(this.#access());
    this.#open = this.#claim(this.#isWaiting);
  }

  /** The folder that the capture was in at the last `flush`. */
  get dir(): string {
    return path.dirname(this.#open.path);
  }

  add(record: CaptureRecord): void {
    this.#hasSteps ||= record.type === 'point' && record.kind !== 'sample';
    if (this.#length > THIN_AFTER_BYTES) this.#thinner ??= new CaptureThinner((kept) => this.#append(kept));
    if (this.#thinner) this.#thinner.add(record);
    else this.#append(record);
  }

  flush(): void {
    this.#thinner?.writeIfDue(performance.now());
    this.#write();
    this.#relocate(this.#access());
  }

  finish(): void {
    // The script is done with its folder now. A worker or a helper process cannot know that, so it makes none.
    const isScript = isMainThread && (!this.#settings.isScriptsFolder || scriptOutputDir(process.argv) !== null);
    if (isScript) this.#relocate('make');
    closeSync(this.#open.file);
  }

  #append(record: CaptureRecord): void {
    this.#buffered += this.#encoder.encode(record);
    if (this.#buffered.length > MAX_BUFFERED) this.#write();
  }

  #write(): void {
    if (this.#buffered === '') return;
    const text = this.#buffered;
    this.#buffered = '';
    this.#length += text.length;
    writeFileSync(this.#open.file, text);
  }

  /** Moves a waiting capture into the output folder, and writes again one that the program has deleted. */
  #relocate(access: Access): void {
    const isLost = !this.#locate();
    if (!isLost && !this.#isWaiting) return;
    if (this.#mayEnter(access)) {
      // Where the output folder cannot take the capture, the waiting folder keeps it.
      attempt(() => this.#move(false));
    }
    if (isLost && !this.#locate()) this.#move(true);
  }

  #access(): Access {
    const isSettingUp = !this.#hasSteps && performance.now() - this.#startMs < SET_UP_MS;
    return this.#settings.isScriptsFolder && isSettingUp ? 'none' : 'enter';
  }

  #mayEnter(access: Access): boolean {
    const { outputDir, waitingDir } = this.#settings;
    return waitingDir === undefined || access === 'make' || (access === 'enter' && existsSync(outputDir));
  }

  #claim(waits: boolean): OpenCapture {
    const { outputDir, waitingDir = outputDir, runId } = this.#settings;
    return claimCapture(waits ? waitingDir : outputDir, runId);
  }

  /** Says whether the open file is still among the run's. A later run into the same folder renames it. */
  #locate(): boolean {
    const { dev, ino } = fstatSync(this.#open.file);
    const isOpenFile = (file: string): boolean => {
      const stats = attempt(() => statSync(file));
      return stats?.ino === ino && stats.dev === dev;
    };
    const found = isOpenFile(this.#open.path) ? this.#open.path : capturesOf(this.#settings).find(isOpenFile);
    if (found) this.#open.path = found;
    return found !== undefined;
  }

  /** Copies by the descriptor, which can still be read after the file has been deleted. */
  #move(waits: boolean): void {
    const [from, to] = [this.#open, this.#claim(waits)];
    try {
      const block = Buffer.allocUnsafe(COPY_BYTES);
      for (let at = 0, length = 1; length > 0; at += length) {
        length = readSync(from.file, block, 0, COPY_BYTES, at);
        writeFileSync(to.file, block.subarray(0, length));
      }
    } catch (error) {
      closeSync(to.file);
      rmSync(to.path, { force: true });
      throw error;
    }
    const { waitingDir } = this.#settings;
    const leavesWaitingDir = this.#isWaiting && !waits;
    this.#open = to;
    this.#isWaiting = waits;
    closeSync(from.file);
    if (waitingDir && leavesWaitingDir) clearWaitingFiles(path.dirname(from.path), waitingDir);
  }
}
