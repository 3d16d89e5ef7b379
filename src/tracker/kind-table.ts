import type { CaptureRecord, KindFields } from '../core/records.js';
import type { Origin, Origins } from './origins.js';

/** Kinds with no tensor are kept up to this many, since the next step will most likely use them again. */
const SPARE_KINDS = 8192;

/** Gives each kind of tensor an id, and defines it in the capture at its first use. */
export class KindTable {
  readonly #ids = new Map<string, number>();
  readonly #emit: (record: CaptureRecord) => void;
  readonly #origins: Origins;
  #lastId = 0;

  constructor(emit: (record: CaptureRecord) => void, origins: Origins) {
    this.#emit = emit;
    this.#origins = origins;
  }

  idOf(fields: Omit<KindFields, 'inferred'>, origin: Origin): number {
    const { name, category, role, shape, dtype, device, bytes, owner, op, layer } = fields;
    const stack = this.#origins.idOf(origin);
    const { inferred } = origin;
    const key = `${name}\0${category}${role}${shape}${dtype}${device} ${bytes}\0${owner}\0${op}\0${layer}\0${stack}${inferred}`;
    let id = this.#ids.get(key);
    if (id === undefined) {
      id = ++this.#lastId;
      this.#ids.set(key, id);
      this.#emit({ type: 'kind', id, stack, ...fields, shape: [...shape], inferred });
    }
    return id;
  }

  /** Keeps the table from growing with a program whose shapes never repeat. */
  forgetUnused(liveCounts: ReadonlyMap<number, number>): void {
    if (this.#ids.size <= 2 * liveCounts.size + SPARE_KINDS) return;
    const kinds: number[] = [];
    for (const [key, id] of this.#ids) {
      if (liveCounts.has(id)) continue;
      this.#ids.delete(key);
      kinds.push(id);
    }
    this.#emit({ type: 'forget', kinds });
  }
}
