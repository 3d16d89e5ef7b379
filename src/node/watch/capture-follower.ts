import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { InputError, messageOf } from '../../core/input-error.js';
import type { Profile } from '../../core/profile.js';
import { formatBytes } from '../../core/units.js';
import { CaptureReader } from '../../formats/capture-reader.js';
import { attempt } from '../../probes/attempt.js';

/** Small enough that requests and signals are served in between. */
const SLICE_BYTES = 256 * 1024;
const HEAD_BYTES = 4096;
/** This much of what was read last is compared with the file, to notice one that was rewritten in place. */
const TAIL_BYTES = 64;

function readAt(file: number, from: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, from));
}

/** What tells one process's capture from any other, wherever it lies: its run record. Null until that is whole. */
export function identityOf(capture: string): string | null {
  const head = attempt(() => {
    const file = openSync(capture, 'r');
    try {
      return readAt(file, 0, HEAD_BYTES).toString('latin1');
    } finally {
      closeSync(file);
    }
  });
  const [, record = null, ...rest] = head?.split('\n') ?? [];
  return rest.length > 0 || head?.length === HEAD_BYTES ? record : null;
}

/** Reads one capture as it grows. It opens the file only to read, and only while it reads. */
export class CaptureFollower {
  path: string;
  /** When the capture was last written, in milliseconds since 1970. */
  writtenAtMs = 0;
  /** Why the figures no longer follow the program, if they do not. */
  fault: string | null = null;
  /** What happened to the file earlier, and was got over. */
  mishap: string | null = null;
  #reader = new CaptureReader();
  #profile: Profile | null = null;
  #offset = 0;
  #tail: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    this.path = path;
  }

  /** The same object until more has been read. */
  profile(): Profile {
    this.#profile ??= this.#reader.profile();
    return this.#profile;
  }

  /** The last line is not whole. That is so for a moment at each write, and for good in a capture that was cut. */
  get cutWarning(): string | null {
    return this.#reader.warning;
  }

  /** Reads what has been added. */
  async catchUp(): Promise<void> {
    let file: number | undefined;
    try {
      file = openSync(this.path, 'r');
      const { size, mtimeMs } = fstatSync(file);
      this.writtenAtMs = mtimeMs;
      if (!readAt(file, this.#offset - this.#tail.length, this.#tail.length).equals(this.#tail)) this.#startOver(size);
      while (this.#offset < size && !this.#reader.isStuck && this.#readSlice(file)) await setImmediate();
      this.fault = this.#reader.isStuck ? this.#reader.warning : null;
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (!(error instanceof InputError) && !syscall) throw error;
      // It has moved or gone since it was listed, and the next listing will show which.
      if (code === 'ENOENT') return;
      this.fault = `The capture cannot be read: ${messageOf(error)}.`;
      if (error instanceof InputError) this.#reset();
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }

  /** For a capture that is no longer among its run's. */
  lose(): void {
    const fate = existsSync(this.path) ? 'cut or overwritten, and no longer begins as it did' : 'removed';
    this.fault = `The capture was ${fate}. Its last figures are shown.`;
  }

  #readSlice(file: number): boolean {
    const slice = readAt(file, this.#offset, SLICE_BYTES);
    this.#reader.add(slice);
    this.#offset += slice.length;
    this.#tail = Buffer.concat([this.#tail, slice.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    this.#profile = null;
    return slice.length > 0;
  }

  #startOver(size: number): void {
    // `run` itself drops the unfinished last line of a program that was killed, and then records its end.
    const lostOnlyAPart = this.#reader.warning !== null && !this.#reader.isStuck;
    const fate = size < this.#offset ? `cut from ${formatBytes(this.#offset)} to ${formatBytes(size)}` : 'rewritten';
    if (!lostOnlyAPart) this.mishap = `The capture was ${fate}, and has been read again from its start.`;
    this.#reset();
  }

  #reset(): void {
    [this.#reader, this.#profile, this.#offset, this.#tail] = [new CaptureReader(), null, 0, Buffer.alloc(0)];
  }
}
