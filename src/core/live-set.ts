import { type CategoryBytes, noBytes } from './categories.js';
import { InputError } from './input-error.js';
import type { CaptureRecord, Changes, KindFields } from './records.js';
import type { Stack } from './source-lines.js';

export interface Kind extends KindFields {
  stack: Stack;
}

/** A count, or a change in count, for each kind. It holds no zeros. */
export type KindCounts = Map<Kind, number>;

export function addCount<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

export function addCounts(counts: KindCounts, changes: KindCounts, sign: 1 | -1 = 1): KindCounts {
  for (const [kind, change] of changes) addCount(counts, kind, sign * change);
  return counts;
}

/** The live tensors, as of the last record that was applied. */
export class LiveSet {
  readonly counts: KindCounts = new Map();
  readonly categories: CategoryBytes = noBytes();
  tensorCount = 0;
  readonly #kinds = new Map<number, Kind>();
  readonly #stacks = new Map<number, Stack>();

  define(record: Extract<CaptureRecord, { type: 'stack' | 'kind' | 'forget' }>): void {
    if (record.type === 'stack') {
      this.#stacks.set(record.id, record.frames);
    } else if (record.type === 'kind') {
      const { type: _type, id, stack, ...fields } = record;
      this.#kinds.set(id, { ...fields, stack: this.stack(stack) });
    } else {
      for (const id of record.kinds) this.#kinds.delete(id);
    }
  }

  stack(id: number | null): Stack {
    const stack = id === null ? [] : this.#stacks.get(id);
    if (!stack) throw new InputError(`stack ${id} was never defined`);
    return stack;
  }

  resolve(changes: Changes): KindCounts {
    const resolved: KindCounts = new Map();
    for (let at = 0; at < changes.length; at += 2) {
      const kind = this.#kinds.get(changes[at] ?? -1);
      if (!kind) throw new InputError(`tensor kind ${changes[at]} was never defined`);
      const change = changes[at + 1] ?? 0;
      if ((this.counts.get(kind) ?? 0) + change < 0) throw new InputError('more tensors are freed than were alive');
      addCount(resolved, kind, change);
    }
    return resolved;
  }

  apply(changes: KindCounts): void {
    addCounts(this.counts, changes);
    for (const [kind, change] of changes) {
      this.categories[kind.category] += kind.bytes * change;
      this.tensorCount += change;
    }
  }
}
