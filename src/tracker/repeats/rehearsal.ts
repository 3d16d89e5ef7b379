import type { Reading } from '../../core/reading.js';
import { type Backend, isTensor, isVariable, type Tensor } from '../../tfjs/types.js';
import type { Entry, TensorBuffer } from '../ledger/entries.js';
import type { OffDevice } from '../ledger/ledger.js';
import type { Tag } from '../ledger/tags.js';
import type { PointFacts } from '../recording/recorder.js';
import type { Origin } from '../stacks/origins.js';
import type { Tracker } from '../tracker.js';
import { ASSIGN, BIRTH, CLONE, type Event, type Signal } from './events.js';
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
  /** Gives the step that ends the following this cycle's signatures, so that it is not the one to teach new ones. */
  readonly restoreSignatures: () => void;
  readonly #tracker: Tracker;
  /** Oldest first. */
  readonly #inherited: Inherited[];
  /** The buffers of this cycle and the last that TensorFlow may share with JavaScript. */
  #uploads: TensorBuffer[];

  /** `earlierClock` is the ledger's at the start of the cycle before. */
  constructor(tracker: Tracker, earlierClock: number) {
    const { ledger, cursor, origins } = tracker;
    this.tallies = takeTallies(tracker);
    this.bytes = ledger.bytes;
    this.base = cursor.base;
    this.restoreSignatures = origins.signatures.save();
    this.#tracker = tracker;
    this.#inherited = [...ledger.bornAfter(earlierClock)].reverse().map((entry) => ({ entry, tag: entry.tag }));
    const buffers = new Set(this.#inherited.map(({ entry }) => entry.buffer));
    this.#uploads = [...buffers].filter(({ mayBeShared }) => mayBeShared);
  }

  add({ code, key, shape, isView }: Signal, kind: number, id: number, extra: unknown): Event {
    const event: Event = {
      code,
      key,
      shape,
      isView,
      kind,
      id,
      extra,
      result: false,
      needsCare: false,
      origin: null,
      birth: null,
    };
    this.events.push(event);
    return event;
  }

  /** Called before the tensor is entered in the ledger. Returns the function that takes its entry. */
  addBirth(tensor: Tensor, buffer: TensorBuffer, backend: Backend | null): ((entry: Entry) => void) | undefined {
    const { repeats, cursor, buffers, calls, engine } = this.#tracker;
    const finder = backend && buffers.finder(backend);
    const isFirst = buffer.firstId === tensor.id;
    const viewed = isFirst ? null : (finder?.viewedBy?.(tensor) ?? null);
    const signal = signalOfBirth(this.#tracker, tensor, backend, viewed !== null);
    const kind = isVariable(tensor) ? ASSIGN : backend ? BIRTH : CLONE;
    // A repeat could differ unseen in a string's length, or in what is shared other than by a kernel or a new value.
    const isUnchecked = kind === ASSIGN ? signal.code < 0 : kind === CLONE && calls.op === null;
    if (isUnchecked || tensor.dtype === 'string' || (backend && backend !== engine.backendInstance)) {
      repeats.interrupt();
      return undefined;
    }
    const event = this.add(signal, kind, tensor.id, undefined);
    event.needsCare = finder?.needsCare ?? false;
    cursor.dataIds[cursor.births++] = tensor.dataId;
    const isOffDevice = buffer.offDevice;
    const parent = !event.needsCare && isTensor(viewed) ? { id: viewed.id, isVariable: isVariable(viewed) } : null;
    return (entry) => {
      event.origin = entry.origin;
      event.birth = { entry, isOffDevice, viewed: parent };
      if (isFirst && buffer.mayBeShared) this.#uploads.push(buffer);
    };
  }

  /** The event under way will need care in each cycle. */
  takeCare(): void {
    const event = this.events.at(-1);
    if (event) event.needsCare = true;
  }

  noteOrigin(origin: Origin): void {
    const event = this.events.at(-1);
    if (event) event.origin = origin;
  }

  noteReading(reading: Reading): void {
    const { ledger } = this.#tracker;
    this.#uploads = this.#uploads.filter(({ owner }) => owner !== null);
    const uploads = [...this.#uploads];
    const offDevice = ledger.offDevice.map((total) => {
      const shared = uploads.filter(({ isShared, device }) => isShared && device === total.device);
      return { ...total, bytes: shared.reduce((bytes, buffer) => bytes - buffer.bytes, total.bytes) };
    });
    this.readings.push({ reading, at: this.events.length, tensorBytes: ledger.bytes, offDevice, uploads });
    this.takeCare();
  }

  /** What it inherited and has freed. */
  replaced(): Inherited[] {
    return this.#inherited.filter(({ entry }) => entry.died !== 0);
  }

  /** Whether it has left alive about as many tensors as it has freed. The last event may yet make or free one. */
  mayBeSteady(): boolean {
    return Math.abs([...this.#tracker.ledger.bornAfter(this.tallies.clock)].length - this.replaced().length) <= 1;
  }

  /** The tensors that this cycle leaves alive will stand for later ones, whose stacks nobody will have read. */
  inferSurvivors(): void {
    const { ledger, births } = this.#tracker;
    for (const entry of ledger.bornAfter(this.tallies.clock)) {
      if (entry.origin.inferred || births.isOfVariable(entry)) continue;
      entry.origin = entry.origin.carried ?? { ...entry.origin, inferred: true };
      ledger.markStale(entry);
    }
  }
}
