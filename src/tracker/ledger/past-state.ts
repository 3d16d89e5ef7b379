import { type CategoryBytes, noBytes } from '../../core/categories.js';
import type { Reading } from '../../core/reading.js';
import type { Entry } from './entries.js';

/** A past moment whose tensors can still be listed, with no copy made: the older live ones, and those in `changed`. */
export class PastState {
  readonly clock: number;
  readonly tensorBytes: number;
  readonly reading: Reading;
  readonly step: number | null;
  /** The entries that were alive then, and have since died or outlived their step. */
  readonly changed: Entry[] = [];

  constructor(clock: number, tensorBytes: number, reading: Reading, step: number | null) {
    this.clock = clock;
    this.tensorBytes = tensorBytes;
    this.reading = reading;
    this.step = step;
  }
}

/** The most that the tensors have come to since it was last reset. */
export class Watermark {
  bytes = 0;
  readonly categories: CategoryBytes = noBytes();

  set(bytes: number, categories: CategoryBytes): void {
    const own = this.categories;
    this.bytes = bytes;
    own.parameter = categories.parameter;
    own.gradient = categories.gradient;
    own.optimizer = categories.optimizer;
    own.activation = categories.activation;
    own.anonymous = categories.anonymous;
  }
}
