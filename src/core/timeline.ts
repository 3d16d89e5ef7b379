import { type CategoryBytes, totalOf } from './categories.js';
import { addCounts, type KindCounts } from './live-set.js';
import { ALLOCATED_AT_PEAK, totalAllocated } from './reading.js';
import type { PointRecord } from './records.js';

export interface TimelinePoint extends Omit<PointRecord, 'type'> {
  /** The step that ended here. For a sample, the steps that had ended before it. */
  step: number;
  /** The tensors that were alive at this point. */
  rest: CategoryBytes;
  tensorCount: number;
  /** From the live set of the point before this one in the timeline. Their running sum gives any point's tensors. */
  changes: KindCounts;
  /** How many points this one stands for. It is the one with the highest peak among them. */
  covers: number;
  /** The highest allocated memory that was read in any of them. */
  maxAllocatedBytes: number | null;
}

function higher(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}

export function maxAllocatedOf({ reading, forward, backward }: PointRecord): number | null {
  const inPhases = higher(forward && totalAllocated(forward.reading), backward && totalAllocated(backward.reading));
  return higher(higher(totalAllocated(reading), reading[ALLOCATED_AT_PEAK] ?? null), inPhases);
}

function isFirstStep({ kind, step }: TimelinePoint): boolean {
  return step === 1 && kind !== 'sample';
}

/**
 * Compares two points by their tensors. In a tie a step beats a sample from within it, and then more allocated memory
 * wins.
 */
function outranks(point: TimelinePoint, other: TimelinePoint): boolean {
  const lead =
    totalOf(point.peak) - totalOf(other.peak) ||
    Number(other.kind === 'sample') - Number(point.kind === 'sample') ||
    (point.maxAllocatedBytes ?? 0) - (other.maxAllocatedBytes ?? 0);
  return lead > 0;
}

/**
 * A run's points in bounded memory. When it fills, neighbours merge and the higher one stays, so no spike is lost.
 * The run's first point, its first step and its last point always stay.
 */
export class Timeline {
  readonly #capacity: number;
  #points: TimelinePoint[] = [];
  #stride = 1;
  /** The changes since the last point that stayed. */
  #carried: KindCounts = new Map();
  /** Held back, so that the run's last point is never merged away. */
  #latest: TimelinePoint | null = null;
  /** A long step has samples within it, and one of those may hold the reading at its peak. */
  #peakInSamples: number | null = null;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  add(point: TimelinePoint): void {
    if (this.#latest) this.#merge(this.#latest);
    this.#latest = this.#withPeakInSamples(point);
    if (this.#points.length < this.#capacity) return;
    const points = this.#points;
    const carried = this.#carried;
    this.#points = [];
    this.#carried = new Map();
    this.#stride *= 2;
    for (const earlier of points) this.#merge(earlier);
    addCounts(this.#carried, carried);
  }

  points(): TimelinePoint[] {
    return this.#latest ? [...this.#points, this.#withCarried(this.#latest, new Map())] : [];
  }

  #withPeakInSamples(point: TimelinePoint): TimelinePoint {
    const earlier = this.#peakInSamples;
    const isSample = point.kind === 'sample';
    this.#peakInSamples = isSample ? higher(earlier, point.reading[ALLOCATED_AT_PEAK] ?? null) : null;
    return isSample || earlier === null
      ? point
      : { ...point, maxAllocatedBytes: higher(earlier, point.maxAllocatedBytes) };
  }

  #withCarried(point: TimelinePoint, earlier: KindCounts): TimelinePoint {
    const { forward, backward } = point;
    return {
      ...point,
      // Once V8 has seen a literal's objects kept, it makes all later ones in its old space, where they pile up as
      // garbage. Every step makes these two, so only copies of them are kept.
      forward: forward && { ...forward },
      backward: backward && { ...backward },
      changes: addCounts(addCounts(earlier, this.#carried), point.changes),
    };
  }

  #merge(point: TimelinePoint): void {
    const open = this.#points.at(-1);
    if (!open || open.covers >= this.#stride || this.#points.length === 1 || isFirstStep(open) || isFirstStep(point)) {
      this.#points.push(this.#withCarried(point, new Map()));
      this.#carried.clear();
      return;
    }
    let kept = open;
    if (outranks(point, open)) {
      kept = this.#withCarried(point, new Map(open.changes));
      this.#carried.clear();
    } else {
      addCounts(this.#carried, point.changes);
    }
    const maxAllocatedBytes = higher(open.maxAllocatedBytes, point.maxAllocatedBytes);
    this.#points[this.#points.length - 1] = { ...kept, covers: open.covers + point.covers, maxAllocatedBytes };
  }
}
