import type { CaptureRecord, LineTotals } from '../../core/records.js';

/** Keeps the capture's totals for each source line up to date. */
export class LineLog {
  readonly #lines: ReadonlyMap<string, LineTotals>;
  readonly #emit: (record: CaptureRecord) => void;
  readonly #writtenBuffers = new Map<LineTotals, number>();

  constructor(lines: ReadonlyMap<string, LineTotals>, emit: (record: CaptureRecord) => void) {
    this.#lines = lines;
    this.#emit = emit;
  }

  /** Writes those that have changed since the last call. */
  write(): void {
    const changed = [...this.#lines.values()].filter((line) => line.buffers !== (this.#writtenBuffers.get(line) ?? 0));
    for (const line of changed) this.#writtenBuffers.set(line, line.buffers);
    if (changed.length > 0) this.#emit({ type: 'lines', lines: changed.map((line) => ({ ...line })) });
  }
}
