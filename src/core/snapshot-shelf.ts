import type { KindCounts } from './live-set.js';
import type { Reading } from './reading.js';

export interface StoredSnapshot {
  label: string;
  step: number | null;
  counts: KindCounts;
  reading: Reading;
}

const OPENING_LABELS = ['initial', 'forward', 'backward', 'peak', 'last'];
const CLOSING_LABELS = ['oom', 'exit'];
const MAX_NAMED = 16;
const MAX_SAMPLES = 4;

/** Labels that the profiler gives, or that would read as a position. A user's snapshot cannot take one. */
export function isReservedLabel(label: string): boolean {
  return OPENING_LABELS.includes(label) || CLOSING_LABELS.includes(label) || /^(step:|sample:)?\d+$/.test(label);
}

/** The snapshots that a profile lists, bounded in number. The capture keeps the rest. */
export class SnapshotShelf {
  readonly #standard = new Map<string, StoredSnapshot>();
  readonly #named = new Map<string, StoredSnapshot>();
  #samples: StoredSnapshot[] = [];
  #sampleStride = 1;
  namedLeftOut = 0;

  put(snapshot: StoredSnapshot): void {
    const shelf = isReservedLabel(snapshot.label) ? this.#standard : this.#named;
    shelf.set(snapshot.label, snapshot);
    if (this.#named.size <= MAX_NAMED) return;
    // The first and the latest are the ones that people compare.
    this.#named.delete([...this.#named.keys()][MAX_NAMED / 2] ?? '');
    this.namedLeftOut++;
  }

  /** Keeps a few samples, evenly spread over the run. `take` is called only for one that is kept. */
  offerSample(number: number, take: () => StoredSnapshot): void {
    if (number % this.#sampleStride !== 0) return;
    this.#samples.push(take());
    if (this.#samples.length <= MAX_SAMPLES) return;
    this.#samples = this.#samples.filter((_, index) => index % 2 === 1);
    this.#sampleStride *= 2;
  }

  /** Samples stand in for steps, so a run with a last step lists none. */
  list(last: StoredSnapshot | null): StoredSnapshot[] {
    const standard = (labels: string[]): StoredSnapshot[] => labels.flatMap((label) => this.#standard.get(label) ?? []);
    const alongTheWay = last ? [last] : this.#samples;
    return [...standard(OPENING_LABELS), ...alongTheWay, ...this.#named.values(), ...standard(CLOSING_LABELS)];
  }
}
