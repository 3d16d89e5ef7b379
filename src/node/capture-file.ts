import { closeSync, writeSync } from 'node:fs';
import type { CaptureRecord } from '../core/records.js';
import { CaptureEncoder } from '../formats/capture-encoder.js';
import { HEADER } from '../formats/capture-format.js';

const MAX_BUFFERED = 1024 ** 2;

/** Appends records to an open capture. */
export class CaptureFile {
  readonly #file: number;
  readonly #encoder = new CaptureEncoder();
  #buffered = `${HEADER}\n`;

  constructor(file: number) {
    this.#file = file;
  }

  add(record: CaptureRecord): void {
    this.#buffered += this.#encoder.encode(record);
    if (this.#buffered.length > MAX_BUFFERED) this.flush();
  }

  /** Hands what is buffered to the system, where it outlasts the process. */
  flush(): void {
    if (this.#buffered === '') return;
    const bytes = Buffer.from(this.#buffered);
    this.#buffered = '';
    for (let written = 0; written < bytes.length; ) written += writeSync(this.#file, bytes, written);
  }

  close(): void {
    closeSync(this.#file);
  }
}
