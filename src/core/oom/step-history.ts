import { totalOf } from '../categories.js';
import type { LiveSet } from '../live-set.js';
import { totalOfGauge } from '../reading.js';
import type { PointRecord } from '../records.js';

/** Growth takes two rises in a row, since the first step may rightly leave tensors behind. */
const LEAST_RISES = 2;
/** The most that any of TF.js's optimizers keeps: centred RMSProp's. Up to this, slots are no leak. */
export const SLOTS_PER_WEIGHT = 3;

export interface Risen {
  bytes: number;
  /** The part that lies in JavaScript or on the host. */
  offDeviceBytes: number;
}

interface Rest extends Risen {
  tensors: number;
  /** Without the slots that the weights are due. */
  undueBytes: number;
}

/** Sums up the steps so far, so that a later failure can be compared with them. */
export class StepHistory {
  /** The most that any step has added to what it began or ended with. */
  largestWorkBytes = 0;
  #rest: Rest | null = null;
  #climb: { from: Rest; rises: number } | null = null;

  /** What an unbroken run of steps, each leaving more tensors than the last, has left behind. */
  get risen(): Risen {
    const [to, { from = null, rises = 0 }] = [this.#rest, this.#climb ?? {}];
    if (!to || !from || rises < LEAST_RISES) return { bytes: 0, offDeviceBytes: 0 };
    return { bytes: to.bytes - from.bytes, offDeviceBytes: to.offDeviceBytes - from.offDeviceBytes };
  }

  addStep({ peak, reading }: PointRecord, live: LiveSet): void {
    const before = this.#rest;
    const { optimizer, parameter } = live.categories;
    const rest = {
      bytes: totalOf(live.categories),
      offDeviceBytes: totalOfGauge(reading, 'offDevice') ?? 0,
      tensors: live.tensorCount,
      undueBytes: totalOf(live.categories) - Math.min(optimizer, SLOTS_PER_WEIGHT * parameter),
    };
    // The first step makes the optimizer's slots, perhaps only after its peak.
    const baseBytes = before ? Math.min(before.bytes, rest.bytes) : peak.parameter;
    this.largestWorkBytes = Math.max(this.largestWorkBytes, totalOf(peak) - baseBytes);
    if (before && this.#climb && rest.tensors > before.tensors && rest.undueBytes > before.undueBytes)
      this.#climb.rises++;
    else this.#climb = { from: rest, rises: 0 };
    this.#rest = rest;
  }
}
