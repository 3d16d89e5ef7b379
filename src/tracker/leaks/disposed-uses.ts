import type { Disposer } from '../../core/leaks/evidence.js';
import type { TrackerHost } from '../host.js';
import type { Origin, Origins } from '../stacks/origins.js';

/** What is remembered of something that was disposed. */
export interface Disposal {
  made: Origin | null;
  disposed: Origin;
  by: Disposer;
}

interface Tally {
  disposal: Disposal | undefined;
  used: Origin;
  what: string | null;
  count: number;
}

/** Counts the uses of disposed tensors and layers, by where each was made, disposed and used. */
export class DisposedUses {
  readonly #parts: { host: TrackerHost; origins: Origins };
  /** By the tensor, its `dataId` or the layer. */
  readonly disposals = new WeakMap<object, Disposal>();
  readonly #tallies = new Map<string, Tally>();
  readonly #unwritten = new Set<Tally>();

  constructor(parts: { host: TrackerHost; origins: Origins }) {
    this.#parts = parts;
  }

  /** The program is using it now. Says whether this is the first use of its kind. */
  note(disposal: Disposal | undefined, what: string | null): boolean {
    const { origins } = this.#parts;
    const used = origins.read();
    // Later tensors from there have their stacks read, where this one's may have been carried over.
    if (disposal?.made) disposal.made.escapes = true;
    const key = [disposal?.made, disposal?.disposed, used]
      .map((origin) => origin && `${origins.idOf(origin)}${origin.inferred}`)
      .join();
    const tally = this.#tallies.get(key) ?? { disposal, used, what, count: 0 };
    this.#tallies.set(key, tally);
    this.#unwritten.add(tally);
    if (++tally.count === 1) this.write();
    return tally.count === 1;
  }

  write(): void {
    const { host, origins } = this.#parts;
    for (const { disposal, used, what, count } of this.#unwritten) {
      host.emit({
        type: 'disposed-use',
        made: disposal?.made ? origins.idOf(disposal.made) : null,
        disposed: disposal ? origins.idOf(disposal.disposed) : null,
        used: origins.idOf(used),
        isMadeInferred: disposal?.made?.inferred ?? false,
        by: disposal?.by ?? null,
        what,
        count,
      });
    }
    this.#unwritten.clear();
  }
}
