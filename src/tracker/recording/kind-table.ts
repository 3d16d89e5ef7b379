import type { CaptureRecord, KindFields } from '../../core/records.js';
import type { Origin, Origins } from '../stacks/origins.js';

/** Kinds with no tensor are kept up to this many, since the next step will most likely use them again. */
const SPARE_KINDS = 8192;
const LATEST_KINDS = 6;

type Fields = Omit<KindFields, 'inferred'>;

function isAlike(a: Fields, b: Fields): boolean {
  const isSameData = a.bytes === b.bytes && a.dtype === b.dtype && a.device === b.device;
  return (
    isSameData &&
    a.category === b.category &&
    a.role === b.role &&
    a.owner === b.owner &&
    a.op === b.op &&
    a.layer === b.layer &&
    a.forwardSite === b.forwardSite &&
    a.shape.length === b.shape.length &&
    a.shape.every((size, axis) => size === b.shape[axis])
  );
}

/** Gives each kind of tensor an id, and defines it in the capture at its first use. */
export class KindTable {
  readonly #ids = new Map<string, number>();
  /** The latest few kinds of each origin and name. This finds most again without spelling out a key. */
  #latest = new WeakMap<Origin, Map<string, { fields: Fields; id: number }[]>>();
  readonly #emit: (record: CaptureRecord) => void;
  readonly #origins: Origins;
  #lastId = 0;

  constructor(emit: (record: CaptureRecord) => void, origins: Origins) {
    this.#emit = emit;
    this.#origins = origins;
  }

  idOf(fields: Fields, origin: Origin): number {
    const latest = this.#latest.get(origin)?.get(fields.name) ?? [];
    for (const kind of latest) if (isAlike(kind.fields, fields)) return kind.id;
    const { name, category, role, shape, dtype, device, bytes, owner, op, layer, forwardSite } = fields;
    const stack = this.#origins.idOf(origin);
    const { inferred } = origin;
    const key = `${name}\0${category}${role}${shape}${dtype}${device} ${bytes}\0${owner}\0${op}\0${layer}\0${stack}${inferred}${forwardSite?.line}${forwardSite?.file}`;
    let id = this.#ids.get(key);
    if (id === undefined) {
      id = ++this.#lastId;
      this.#ids.set(key, id);
      this.#emit({ type: 'kind', id, stack, ...fields, shape: [...shape], inferred });
    }
    if (latest.unshift({ fields, id }) > LATEST_KINDS) latest.pop();
    this.#latest.set(origin, (this.#latest.get(origin) ?? new Map()).set(name, latest));
    return id;
  }

  /** Keeps the table from growing with a program whose shapes never repeat. */
  forgetUnused(liveCounts: ReadonlyMap<number, number>): void {
    if (this.#ids.size <= 2 * liveCounts.size + SPARE_KINDS) return;
    this.#latest = new WeakMap();
    const kinds: number[] = [];
    for (const [key, id] of this.#ids) {
      if (liveCounts.has(id)) continue;
      this.#ids.delete(key);
      kinds.push(id);
    }
    this.#emit({ type: 'forget', kinds });
  }
}
