import { addCounts, type KindCounts } from './live-set.js';
import type { Reading } from './reading.js';

export interface StoredSnapshot {
  label: string;
  step: number | null;
  /** From the live set as it stands to the snapshot's. A copy of the set for each would make many snapshots quadratic. */
  offset: KindCounts;
  reading: Reading;
}

const OPENING_LABELS = ['initial', 'forward', 'backward', 'peak', 'last'];
const CLOSING_LABELS = ['oom', 'exit'];
const MAX_NAMED = 16;
const MAX_SAMPLES = 4;
/** The labels that are left out are counted up to this many, so that a label for each step does not fill the heap. */
const MAX_COUNTED = 100_000;

/** Labels that the profiler gives, or that would read as a position. A user's snapshot cannot take one. */
export function isReservedLabel(label: string): boolean {
  return OPENING_LABELS.includes(label) || CLOSING_LABELS.includes(label) || /^(step:|sample:)?\d+$/.test(label);
}

/** The snapshots that a profile lists, bounded in number. The capture keeps the rest. */
export class KeptSnapshots {
  readonly #standard = new Map<string, StoredSnapshot>();
  readonly #named = new Map<string, StoredSnapshot>();
  #samples: StoredSnapshot[] = [];
  #sampleStride = 1;
  readonly #leftOut = new Set<string>();
  readonly #wanted: ReadonlySet<string>;
  readonly #requested = new Map<string, StoredSnapshot>();

  /** `wanted` names snapshots to keep whether or not they are listed. */
  constructor(wanted: readonly string[]) {
    this.#wanted = new Set(wanted);
  }

  get requested(): StoredSnapshot[] {
    return [...this.#requested.values()];
  }

  get warnings(): string[] {
    const { size } = this.#leftOut;
    if (size === 0) return [];
    const count =
      size === 1 ? '1 named snapshot is' : `${size < MAX_COUNTED ? '' : 'At least '}${size} named snapshots are`;
    return [`${count} not listed. The capture opens each by its label.`];
  }

  /** Keeps the offsets true as the live set changes. */
  follow(changes: KindCounts): void {
    const kept = [this.#standard.values(), this.#named.values(), this.#samples, this.#requested.values()];
    for (const snapshots of kept) for (const { offset } of snapshots) addCounts(offset, changes, -1);
  }

  /** Keeps a snapshot only if it is wanted. */
  offer(snapshot: StoredSnapshot): void {
    if (!this.#wanted.has(snapshot.label)) return;
    this.#requested.set(snapshot.label, { ...snapshot, offset: new Map(snapshot.offset) });
  }

  get wantsAny(): boolean {
    return this.#wanted.size > 0;
  }

  put(snapshot: StoredSnapshot): void {
    const group = isReservedLabel(snapshot.label) ? this.#standard : this.#named;
    group.set(snapshot.label, snapshot);
    this.offer(snapshot);
    this.#leftOut.delete(snapshot.label);
    if (this.#named.size <= MAX_NAMED) return;
    // The first and the latest are the ones that people compare.
    const middle = [...this.#named.keys()][MAX_NAMED / 2] ?? '';
    this.#named.delete(middle);
    if (this.#leftOut.size < MAX_COUNTED) this.#leftOut.add(middle);
  }

  /** Keeps a few samples, evenly spread over the run. */
  offerSample(number: number, sample: StoredSnapshot): void {
    if (number % this.#sampleStride !== 0) return;
    this.#samples.push(sample);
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
