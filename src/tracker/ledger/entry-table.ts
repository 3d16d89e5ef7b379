import type { Entry } from './entries.js';

/** A power of two, small enough to stay in the processor's cache. */
const SLOTS = 4096;

/**
 * The live entries by tensor id. Ids rise, and most tensors die young, so the recent ones sit in a ring that needs no
 * hashing. One that is still alive when its slot comes round again moves to a map.
 */
export class EntryTable {
  readonly #recent: (Entry | null)[] = new Array(SLOTS).fill(null);
  readonly #older = new Map<number, Entry>();

  get(id: number): Entry | undefined {
    const entry = this.#recent[id & (SLOTS - 1)];
    return entry && entry.id === id ? entry : this.#older.get(id);
  }

  add(entry: Entry): void {
    const slot = entry.id & (SLOTS - 1);
    const earlier = this.#recent[slot];
    if (earlier) this.#older.set(earlier.id, earlier);
    this.#recent[slot] = entry;
  }

  remove(entry: Entry): void {
    const slot = entry.id & (SLOTS - 1);
    if (this.#recent[slot] === entry) this.#recent[slot] = null;
    else this.#older.delete(entry.id);
  }
}
