import { totalOf } from '../categories.js';
import type { LiveSet } from '../live-set.js';
import type { PointRecord } from '../records.js';

/** Growth takes two rises in a row, since the first step may rightly leave tensors behind. */
const LEAST_RISES = 2;

/** Sums up the steps so far, so that a later failure can be compared with them. */
export class StepHistory {
  /** The most that any step has added to what it began or ended with. */
  largestWorkBytes = 0;
  #rest: { bytes: number; tensors: number } | null = null;
  #climb = { fromBytes: 0, rises: 0 };

  /** What an unbroken run of steps, each leaving more tensors than the last, has left behind. */
  get risenBytes(): number {
    return this.#rest && this.#climb.rises >= LEAST_RISES ? this.#rest.bytes - this.#climb.fromBytes : 0;
  }

  addStep({ peak }: PointRecord, live: LiveSet): void {
    const before = this.#rest;
    const rest = { bytes: totalOf(live.categories), tensors: live.tensorCount };
    // The first step makes the optimizer's slots, perhaps only after its peak.
    const baseBytes = before ? Math.min(before.bytes, rest.bytes) : peak.parameter;
    this.largestWorkBytes = Math.max(this.largestWorkBytes, totalOf(peak) - baseBytes);
    if (before && rest.tensors > before.tensors && rest.bytes > before.bytes) this.#climb.rises++;
    else this.#climb = { fromBytes: rest.bytes, rises: 0 };
    this.#rest = rest;
  }
}
