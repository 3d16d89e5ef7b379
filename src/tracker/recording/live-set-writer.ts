import { addCount } from '../../core/live-set.js';
import type { CaptureRecord, Changes } from '../../core/records.js';
import { forwardLineOf } from '../activity/forward-lines.js';
import type { Entry, TensorBuffer } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { PastState } from '../ledger/past-state.js';
import { nameOf, rankOf, tagAt } from '../ledger/tags.js';
import type { Origins } from '../stacks/origins.js';
import { KindTable } from './kind-table.js';

type OwnerOf = (buffer: TensorBuffer) => Entry | null;

const currentOwner: OwnerOf = (buffer) => buffer.owner;

function flatten(changes: Map<number, number>): Changes {
  const flat: Changes = [];
  for (const [kind, change] of changes) flat.push(kind, change);
  return flat;
}

function* liveSharers(buffer: TensorBuffer): Generator<Entry> {
  for (let sharer = buffer.first; sharer; sharer = sharer.nextSharer) yield sharer;
}

/** Keeps the capture's live set in step with the ledger. Its work is that of the changes, not of the tensors. */
export class LiveSetWriter {
  readonly #ledger: Ledger;
  readonly #emit: (record: CaptureRecord) => void;
  readonly #kinds: KindTable;
  readonly #counts = new Map<number, number>();
  #countedUntil = 0;

  constructor(ledger: Ledger, emit: (record: CaptureRecord) => void, origins: Origins) {
    this.#ledger = ledger;
    this.#emit = emit;
    this.#kinds = new KindTable(emit, origins);
  }

  /** Writes what has changed since the last call. */
  update(): void {
    const ledger = this.#ledger;
    const changes = new Map<number, number>();
    const recount = (sharer: Entry): void => {
      const entry = sharer.partOf ?? sharer;
      if (entry.died !== 0) return;
      const kind = this.#kindOf(entry, Infinity, currentOwner);
      if (entry.kind !== 0) addCount(changes, entry.kind, -1);
      addCount(changes, kind, 1);
      entry.kind = kind;
    };
    for (const kind of ledger.departedKinds) addCount(changes, kind, -1);
    for (let entry = ledger.newest; entry && entry.born > this.#countedUntil; entry = entry.previous) recount(entry);
    for (const entry of ledger.staleEntries) recount(entry);
    for (const buffer of ledger.staleBuffers) for (const sharer of liveSharers(buffer)) recount(sharer);
    ledger.departedKinds.length = 0;
    if (ledger.staleEntries.size > 0) ledger.staleEntries.clear();
    if (ledger.staleBuffers.size > 0) ledger.staleBuffers.clear();
    this.#countedUntil = ledger.clock;
    if (changes.size === 0) return;

    this.#emit({ type: 'changes', changes: flatten(changes) });
    for (const [kind, change] of changes) addCount(this.#counts, kind, change);
    this.#kinds.forgetUnused(this.#counts);
  }

  /** The changes that lead from the live set back to a past state. Call it right after `update`. */
  offsetTo({ clock, changed }: PastState): Changes {
    const deadSharers = new Map<TensorBuffer, Set<Entry> | null>();
    for (const { buffer } of this.#ledger.bornAfter(clock)) deadSharers.set(buffer, null);
    for (const entry of changed) {
      const dead = deadSharers.get(entry.buffer) ?? null;
      deadSharers.set(entry.buffer, entry.died === 0 ? dead : (dead ?? new Set<Entry>()).add(entry));
    }

    const owners = new Map<TensorBuffer, Entry | null>();
    const affected = new Set<Entry>();
    for (const [buffer, dead] of deadSharers) {
      let owner: Entry | null = null;
      for (const sharer of [...liveSharers(buffer), ...(dead ?? [])]) {
        affected.add(sharer.partOf ?? sharer);
        if (sharer.born > clock) continue;
        const lead: number = owner ? rankOf(tagAt(sharer.tag, clock)) - rankOf(tagAt(owner.tag, clock)) : 1;
        if (lead > 0 || (lead === 0 && owner && sharer.born < owner.born)) owner = sharer;
      }
      owners.set(buffer, owner);
    }

    const ownerThen: OwnerOf = (buffer) => (owners.has(buffer) ? (owners.get(buffer) ?? null) : buffer.owner);
    const offset = new Map<number, number>();
    for (const entry of affected) {
      if (entry.died === 0) addCount(offset, entry.kind, -1);
      if (entry.born <= clock) addCount(offset, this.#kindOf(entry, clock, ownerThen), 1);
    }
    return flatten(offset);
  }

  #kindOf(entry: Entry, clock: number, ownerOf: OwnerOf): number {
    const { buffer, imaginaryPart, shape, dtype, op } = entry;
    const tag = tagAt(entry.tag, clock);
    const holder = ownerOf(buffer) ?? entry;
    const ownsImaginary = imaginaryPart !== null && ownerOf(imaginaryPart.buffer) === imaginaryPart;
    const bytes = (holder === entry ? buffer.bytes : 0) + (ownsImaginary ? imaginaryPart.buffer.bytes : 0);
    const owner = holder === entry || ownsImaginary ? null : nameOf(tagAt(holder.tag, clock), holder.op);
    const { category, role, layer } = tag;
    const fields = {
      name: nameOf(tag, op),
      category,
      role,
      shape,
      dtype,
      device: buffer.device,
      bytes,
      owner,
      op,
      layer,
    };
    const forwardSite = forwardLineOf(tag, entry.origin.stack);
    return this.#kinds.idOf(forwardSite ? { ...fields, forwardSite } : fields, entry.origin);
  }
}
