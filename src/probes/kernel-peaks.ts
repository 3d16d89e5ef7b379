import { MOST_PADDING_BYTES } from '../core/plan/bfc-model.js';
import type { KernelMeter } from '../core/probe.js';
import type { GaugeReader } from './gauges.js';
import type { Pool } from './tf-allocators.js';

/** Resets a pool's peak around single kernels, and so keeps the run's peak itself: with cuDNN's autotuning, and without. */
export class KernelPeaks implements KernelMeter {
  readonly #pool: Pool;
  #peakBytes = 0;
  #steadyBytes = 0;

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  begin(): void {
    this.end(null);
    this.#pool.resetPeak();
  }

  end(expected: readonly number[] | null): void {
    const { inUseBytes, peakBytes } = this.#pool.stats();
    this.#peakBytes = Math.max(this.#peakBytes, peakBytes);
    const withBlocks = (sizeOf: (bytes: number) => number): number =>
      (expected ?? []).reduce((sum, bytes) => sum + sizeOf(bytes), inUseBytes);
    const wasTuning = expected && peakBytes > withBlocks((bytes) => bytes + Math.min(bytes, MOST_PADDING_BYTES));
    // The kernel may never run again at this shape, so its own blocks must count now.
    this.#steadyBytes = Math.max(this.#steadyBytes, wasTuning ? withBlocks((bytes) => bytes) : peakBytes);
    if (wasTuning) this.#pool.resetPeak();
  }

  fail(): number {
    this.end(null);
    const { inUseBytes, peakBytes } = this.#pool.stats();
    return peakBytes - inUseBytes;
  }

  /** It goes after the pool's own reader, whose peak is only that since the last reset. */
  readerFor(device: string): GaugeReader {
    const [peak, steadyPeak] = [`${device}/peak`, `${device}/steadyPeak`];
    return (reading) => {
      reading[steadyPeak] = Math.max(this.#steadyBytes, reading[peak] ?? 0);
      reading[peak] = Math.max(this.#peakBytes, reading[peak] ?? 0);
      return 0;
    };
  }
}
