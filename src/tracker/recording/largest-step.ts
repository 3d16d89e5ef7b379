import type { CaptureRecord } from '../../core/records.js';
import { OpLog } from './op-log.js';

/** A step's ops are many. In a run that grows step by step they are written at this growth, and at the end. */
const WRITE_AT_GROWTH = 1.05;

/** Keeps the ops of the step with the highest peak, which the capture calls its anatomy. */
export class LargestStep {
  /** The ops of the step under way. */
  current = new OpLog();
  readonly #emit: (record: CaptureRecord) => void;
  #ops = new OpLog();
  #step = 0;
  #bytes = -1;
  #written = { step: 0, bytes: -1 };

  constructor(emit: (record: CaptureRecord) => void) {
    this.#emit = emit;
  }

  /** Says whether the step is the largest so far. */
  endStep(step: number, peakBytes: number): boolean {
    const isLargest = peakBytes > this.#bytes;
    if (isLargest) {
      [this.#ops, this.current] = [this.current, this.#ops];
      this.#step = step;
      this.#bytes = peakBytes;
    }
    this.current.clear();
    return isLargest;
  }

  writeIfGrown(): void {
    if (this.#bytes > this.#written.bytes * WRITE_AT_GROWTH) this.write();
  }

  write(): void {
    if (this.#step === this.#written.step) return;
    this.#written = { step: this.#step, bytes: this.#bytes };
    this.#emit({ type: 'anatomy', step: this.#step, ops: this.#ops.copy() });
  }
}
