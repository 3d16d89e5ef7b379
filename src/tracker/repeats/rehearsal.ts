import type { Reading } from '../../core/reading.js';
import { type Backend, isTensor, isVariable, type Tensor } from '../../tfjs/types.js';
import type { PointFacts } from '../fast-path.js';
import type { Entry, TensorBuffer } from '../ledger/entries.js';
import type { OffDevice } from '../ledger/ledger.js';
import type { Tag } from '../ledger/tags.js';
import type { Origin } from '../stacks/origins.js';
import { ASSIGN, BIRTH, CLONE, type Event, type Signal } from './events.js';
import type { RepeatParts } from './parts.js';
import { signalOfBirth } from './signals.js';
import { type Tallies, takeTallies } from './tallies.js';

/** An entry that the cycle before left alive, and the tag that it had then. */
export interface Inherited {
  entry: Entry;
  tag: Tag;
}

interface NotedReading {
  reading: Reading;
  at: number;
  tensorBytes: number;
  /** Without those of `uploads` that are shared. */
  offDevice: OffDevice[];
  uploads: TensorBuffer[];
}

/** Notes all that a cycle does while it is tracked in full, in case the next one does the same. */
export class Rehearsal {
  readonly events: Event[] = [];
  readonly readings: NotedReading[] = [];
  point: PointFacts<Reading> | null = null;
  /** As the cycle began. */
  readonly tallies: Tallies;
  readonly bytes: number;
  readonly base: number;
  /** Puts the signatures back as this cycle found them. A later step that is replayed then finds its stacks already learnt. */
  readonly restoreSignatures: () => void;
  readonly #parts: RepeatParts;
  /** Oldest first. */
  readonly #inherited: Inherited[];
  /** The buffers of this cycle and the last that TensorFlow may share with JavaScript. */
  #uploads: TensorBuffer[];

  /** `earlierClock` is the ledger's at the start of the cycle before. */
  constructor(parts: RepeatParts, earlierClock: number) {
    const { ledger, cursor, origins } = parts;
    this.tallies = takeTallies(parts);
    this.bytes = ledger.bytes;
    this.base = cursor.base;
    this.restoreSignatures = origins.signatures.save();
    this.#parts = parts;
    this.#inherited = [...ledger.bornAfter(earlierClock)].reverse().map((entry) => ({ entry, tag: entry.tag }));
    const buffers = new Set(this.#inherited.map(({ entry }) => entry.buffer));
    this.#uploads = [...buffers].filter(({ mayBeShared }) => mayBeShared);
  }

  add({ code, key, shape, isView }: Signal, type: number, id: number, extra: unknown): Event {
    const event: Event = {
      code,
      key,
      shape,
      isView,
      type,
      id,
      extra,
      result: false,
      needsFullCheck: false,
      origin: null,
      birth: null,
    };
    this.events.push(event);
    return event;
  }

  /**
   * Called before the tensor is entered in the ledger. Returns the function that takes its entry, or null for a birth
   * that no pattern can stand for.
   */
  addBirth(tensor: Tensor, buffer: TensorBuffer, backend: Backend | null): ((entry: Entry) => void) | null {
    const { cursor, buffers, state, engine } = this.#parts;
    const finder = backend && buffers.finder(backend);
    const isFirst = buffer.firstId === tensor.id;
    const viewed = isFirst ? null : (finder?.viewedBy?.(tensor) ?? null);
    const signal = signalOfBirth(this.#parts, tensor, backend, viewed !== null);
    const type = isVariable(tensor) ? ASSIGN : backend ? BIRTH : CLONE;
    // A repeat could differ unseen in a string's length, or in what is shared other than by a kernel or a new value.
    const isUnchecked = type === ASSIGN ? signal.code < 0 : type === CLONE && state.op === null;
    if (isUnchecked || tensor.dtype === 'string' || (backend && backend !== engine.backendInstance)) {
      return null;
    }
    const event = this.add(signal, type, tensor.id, undefined);
    // In the next step, an old input may be another tensor.
    const isFixed = (input: unknown): boolean =>
      isTensor(input) && (input.id > cursor.earlierBase || isVariable(input));
    event.needsFullCheck = finder?.mayViewDiffer?.(isFixed) ?? false;
    cursor.dataIds[cursor.births++] = tensor.dataId;
    const isOffDevice = buffer.offDevice;
    const parent = !event.needsFullCheck && isTensor(viewed) ? { id: viewed.id, isVariable: isVariable(viewed) } : null;
    return (entry) => {
      event.origin = entry.origin;
      event.birth = { entry, isOffDevice, viewed: parent };
      if (isFirst && buffer.mayBeShared) this.#uploads.push(buffer);
    };
  }

  /** The event under way will need a full check in each cycle. */
  needFullCheck(): void {
    const event = this.events.at(-1);
    if (event) event.needsFullCheck = true;
  }

  noteOrigin(origin: Origin): void {
    const event = this.events.at(-1);
    if (event) event.origin = origin;
  }

  noteReading(reading: Reading): void {
    const { ledger } = this.#parts;
    this.#uploads = this.#uploads.filter(({ owner }) => owner !== null);
    const uploads = [...this.#uploads];
    const offDevice = ledger.offDevice.map((total) => {
      const shared = uploads.filter(({ isShared, device }) => isShared && device === total.device);
      return { ...total, bytes: shared.reduce((bytes, buffer) => bytes - buffer.bytes, total.bytes) };
    });
    this.readings.push({ reading, at: this.events.length, tensorBytes: ledger.bytes, offDevice, uploads });
    this.needFullCheck();
  }

  /** What it inherited and has freed. */
  replaced(): Inherited[] {
    return this.#inherited.filter(({ entry }) => entry.died !== 0);
  }

  /** Whether it has left alive about as many tensors as it has freed. The last event may yet make or free one. */
  mayBeSteady(): boolean {
    return Math.abs([...this.#parts.ledger.bornAfter(this.tallies.clock)].length - this.replaced().length) <= 1;
  }

  /** The tensors that this cycle leaves alive will stand for later ones, whose stacks nobody will have read. */
  inferSurvivors(): void {
    const { ledger } = this.#parts;
    for (const entry of ledger.bornAfter(this.tallies.clock)) {
      if (entry.origin.inferred || entry.isOfVariable) continue;
      entry.origin = entry.origin.carried ?? { ...entry.origin, inferred: true };
      ledger.markStale(entry);
    }
  }
}
