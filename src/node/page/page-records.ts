import { InputError } from '../../core/input-error.js';
import type { CaptureRecord } from '../../core/records.js';
import { CaptureDecoder } from '../../formats/capture-decoder.js';

/** Only the driver says which run a capture is of, and how it ended. */
const DRIVERS_RECORDS: ReadonlySet<string> = new Set(['run', 'end', 'death']);
/** In characters. The longest true line is the anatomy of a step, at well under a megabyte. */
const MAX_LINE_LENGTH = 8 * 1024 ** 2;

/** Reads the capture's lines that one page, frame or worker sends. They are checked as those of any file are. */
export class PageRecords {
  readonly #decoder = new CaptureDecoder();
  readonly #resolveFile: (name: string) => string;
  readonly #files = new Map<string, string>();
  /** The stacks share their frames. */
  readonly #resolved = new WeakSet<object>();

  constructor(resolveFile: (name: string) => string) {
    this.#resolveFile = resolveFile;
  }

  /** Throws an InputError at the first line that is not a record. */
  *read(text: string): Generator<CaptureRecord> {
    for (const line of text.split('\n')) {
      if (line.length > MAX_LINE_LENGTH) throw new InputError('a record is too long');
      const record = line === '' ? null : this.#decoder.decode(line);
      if (!record) continue;
      if (DRIVERS_RECORDS.has(record.type)) throw new InputError(`a page cannot send "${record.type}"`);
      if (record.type !== 'point') this.#resolveFilesIn(record);
      yield record;
    }
  }

  #resolveFilesIn(value: unknown): void {
    if (typeof value !== 'object' || value === null || this.#resolved.has(value)) return;
    if ('file' in value && typeof value.file === 'string') {
      const file = this.#files.get(value.file) ?? this.#resolveFile(value.file);
      this.#files.set(value.file, file);
      this.#resolved.add(value);
      value.file = file;
    }
    for (const inner of Object.values(value)) this.#resolveFilesIn(inner);
  }
}
