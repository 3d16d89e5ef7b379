import type { Problem, Schedule, Task } from './schedule.js';

/** How sharply the steps near the peak count for more than the rest. */
const SHARPNESS = 6;

/** A buffer that waits across the peak: it is used at `from`, and next at `to`. */
export interface Wait {
  buffer: number;
  from: number;
  to: number;
  /** Nothing reads it before the peak, so making it later adds no work. */
  isUnread: boolean;
}

/** When each buffer of a schedule is alive, and how much it matters that it is. */
export class Lifetimes {
  readonly peakStep: number;
  readonly waits: Wait[] = [];
  /** A life lasts from a step that makes a buffer to its last read. These are by life, and the first are the leaves'. */
  readonly #starts: number[];
  readonly #ends: number[];
  readonly #earlier: number[];
  /** By buffer. */
  readonly #latest: number[];
  /** The running sum of the steps' weights. */
  readonly #weights: Float64Array;

  constructor({ tasks, bytes, isKept }: Problem, { order, bytesAt, peakBytes }: Schedule) {
    const peak = bytesAt.indexOf(peakBytes);
    const starts = bytes.map(() => -1);
    const ends = starts.slice();
    const earlier = starts.slice();
    const latest = bytes.map((_, buffer) => buffer);
    const use = (buffer: number, step: number): void => {
      const life = latest[buffer] as number;
      const from = ends[life] as number;
      if (from < peak && step > peak) this.waits.push({ buffer, from, to: step, isUnread: from === starts[life] });
      ends[life] = step;
    };
    this.#weights = new Float64Array(order.length + 1);
    order.forEach((task, step) => {
      const { inputs, outputs } = tasks[task] as Task;
      for (const buffer of inputs) use(buffer, step);
      for (const buffer of outputs) {
        earlier.push(latest[buffer] as number);
        ends.push(step);
        latest[buffer] = starts.push(step) - 1;
      }
      this.#weights[step + 1] = (this.#weights[step] as number) + ((bytesAt[step] as number) / peakBytes) ** SHARPNESS;
    });
    isKept.forEach((kept, buffer) => {
      if (kept) use(buffer, order.length);
    });
    this.peakStep = peak;
    this.#starts = starts;
    this.#ends = ends;
    this.#earlier = earlier;
    this.#latest = latest;
  }

  /** The last read of the buffer that a task at `step` would get. */
  endOfLife(buffer: number, step: number): number {
    let life = this.#latest[buffer] as number;
    while ((this.#starts[life] as number) >= step) life = this.#earlier[life] as number;
    return this.#ends[life] as number;
  }

  /** What a byte that is alive between two steps adds to the peak and its near rivals. */
  weightBetween(from: number, to: number): number {
    return to > from ? (this.#weights[to] as number) - (this.#weights[from + 1] as number) : 0;
  }
}
