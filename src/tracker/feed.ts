import type { Entry } from './entries.js';
import type { AfterCall } from './patches.js';
import {
  ASSIGN,
  BIRTH,
  CLONE,
  type Event,
  FIRST_DEFINED_KIND,
  hashShape,
  KINDS,
  OLD,
  type Signal,
} from './repeats/events.js';
import { type Backend, isVariable, type Tensor, type TensorInfo } from './tfjs-types.js';
import type { Tracker } from './tracker.js';
import { uninlined } from './uninlined.js';

/** Ends what the start of a call began. */
export type Leave = (threw: boolean) => void;

/** A number that stands for a handler. Its type says what the handler takes. */
export type Kind<Takes> = number & { takes?: Takes };

type Handler = (...takes: never) => unknown;

/**
 * Takes the events that come in every step and that the cursor has not passed. Each is tracked, or checked against a
 * pattern. A handler may be run late, so it goes by its arguments and not by TF.js's state, and none is given a tensor.
 */
export class Feed {
  /** The highest tensor id so far, as of the ledger. */
  latestId = -1;
  /** A kernel reads a tensor. */
  readonly read: Kind<[entry: Entry]>;
  readonly #tracker: Tracker;
  readonly #handlers: Handler[] = [];
  /** For each hooked call that is running. */
  readonly #leaves: (Leave | undefined)[] = [];
  readonly #left = this.define((threw: boolean) => this.#leaves.pop()?.(threw));

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.read = this.define((entry: Entry) => {
      if (tracker.steps.phase === 'forward') tracker.labels.noteInput(entry);
      tracker.leaks.read(entry);
    });
  }

  get openCalls(): number {
    return this.#leaves.length;
  }

  /** A tracker has a fixed few kinds. */
  define<Takes extends unknown[]>(handler: (...takes: Takes) => unknown): Kind<Takes> {
    return FIRST_DEFINED_KIND + this.#handlers.push(handler) - 1;
  }

  /** For the start of a call, which `enter` sends. */
  defineCall<Key, Extra>(begin: (key: Key, extra: Extra) => Leave | undefined): Kind<[Key, Extra]> {
    return this.define((key: Key, extra: Extra) => void this.#leaves.push(begin(key, extra)));
  }

  /** Events of a kind are alike if their keys are the same. Says whether the handler returns true. */
  readonly send: <Key, Extra>(kind: Kind<[Key] | [Key, Extra] | []>, key: Key, extra?: Extra) => boolean = uninlined(
    (kind: number, key: unknown, extra: unknown) => this.#send(kind, key, extra),
  );

  /** An event of one tensor. The handler is not run for a tensor that the ledger cannot know. */
  readonly about: <Extra>(kind: Kind<[Entry] | [Entry, Extra]>, tensor: Tensor, extra?: Extra) => void = uninlined(
    (kind: number, tensor: Tensor, extra: unknown) => this.#about(kind, tensor, extra),
  );

  /** `backend` is null where the tensor is on a `dataId` that TF.js knew before. */
  readonly born = uninlined((tensor: Tensor, backend: Backend | null) => this.#born(tensor, backend));

  #send(kind: number, key: unknown, extra: unknown): boolean {
    const { patches, repeats, recorder, cursor } = this.#tracker;
    if (cursor.passes(kind, key) || !patches.active) return false;
    try {
      let event: Event | undefined;
      if (repeats.follower || repeats.rehearsal) {
        const signal = { code: kind, key, shape: 0, isView: false };
        if (repeats.follower?.expects(signal)) return repeats.follower.pass() === true;
        event = this.#rehearse(signal, kind, -1, extra);
      }
      const { steps } = recorder;
      const result = this.#handle(kind, key, extra);
      if (event && result === true) Object.assign(event, { result, needsCare: true });
      repeats.tracked(steps, kind, key);
      return result === true;
    } catch (error) {
      this.#tracker.fault(error);
      return false;
    }
  }

  /** For `Patches.beside`. */
  enter<Key, Extra>(kind: Kind<[Key, Extra]>, key: Key, extra?: Extra): AfterCall {
    this.send(kind, key, extra);
    return this.leave;
  }

  readonly leave: AfterCall = (_result, threw) => void this.send(this.#left, threw);

  #about(kind: number, tensor: Tensor, extra: unknown): void {
    const { patches, repeats, recorder, births, leaks } = this.#tracker;
    // Kernels are also handed bare tensor infos, which have no id.
    if (!patches.active || tensor.id === undefined) return;
    try {
      if (repeats.follower || repeats.rehearsal) {
        const signal = this.#signalAbout(kind, tensor, extra);
        if (repeats.follower?.expects(signal)) {
          const older = kind === this.read && signal.code === kind + OLD && births.find(tensor.id);
          if (older) leaks.read(older);
          repeats.follower.pass();
          return;
        }
        this.#rehearse(signal, kind, tensor.id, extra);
      }
      const { steps } = recorder;
      const entry = births.entryOf(tensor);
      if (entry) this.#handle(kind, entry, extra);
      repeats.tracked(steps, kind, null);
    } catch (error) {
      this.#tracker.fault(error);
    }
  }

  #born(tensor: Tensor, backend: Backend | null): void {
    const { patches, repeats, recorder, births, buffers } = this.#tracker;
    if (!patches.active) return;
    try {
      if (repeats.follower && this.#followsBirth(tensor, backend)) return;
      const { steps } = recorder;
      if (tensor.id > this.latestId) this.latestId = tensor.id;
      if (repeats.rehearsal) this.#rehearseBirth(tensor, backend);
      else births.born(tensor, buffers.of(tensor, backend), tensor);
      repeats.tracked(steps, BIRTH, null);
    } catch (error) {
      this.#tracker.fault(error);
    }
  }

  /** Tracks a past event other than a birth. `id` is that of its tensor, if it has one. */
  replay({ kind, code, key, extra, id: rehearsedId }: Event, id: number): void {
    if (rehearsedId === -1) {
      this.#handle(kind, key, extra);
      return;
    }
    // Another old tensor may have been read in its place.
    const entry = kind === this.read && code === kind + OLD ? undefined : this.#tracker.births.find(id);
    if (entry) this.#handle(kind, entry, extra);
  }

  #handle(kind: number, first: unknown, second: unknown): unknown {
    return (this.#handlers[kind - FIRST_DEFINED_KIND] as (first: unknown, second: unknown) => unknown)(first, second);
  }

  /** Ends any following, and notes the event if its cycle is being rehearsed. */
  #rehearse({ code, key, shape, isView }: Signal, kind: number, id: number, extra: unknown): Event | undefined {
    const { repeats } = this.#tracker;
    if (repeats.follower) repeats.interrupt();
    if (!repeats.rehearsal) return undefined;
    const event = {
      code,
      key,
      shape,
      isView,
      kind,
      id,
      extra,
      result: null,
      needsCare: false,
      origin: null,
      birth: null,
    };
    repeats.rehearsal.events.push(event);
    return event;
  }

  #signalAbout(kind: number, tensor: Tensor, extra: unknown): Signal {
    const { cursor } = this.#tracker;
    const { id } = tensor;
    if (id > cursor.earlierBase && !isVariable(tensor)) {
      return { code: kind + (id - cursor.base) * KINDS, key: extra, shape: 0, isView: false };
    }
    return { code: kind + OLD, key: kind === this.read ? this.#likeness(tensor) : id, shape: 0, isView: false };
  }

  /** Steps that each read another of many like tensors, such as batches that were loaded ahead, still repeat. */
  #likeness({ id }: Tensor): unknown {
    const { births, leaks } = this.#tracker;
    const entry = births.find(id);
    if (!entry || births.isOfVariable(entry) || leaks.awaitsFirstRead(entry)) return id;
    return entry.buffer.offDevice && !entry.buffer.isShared ? id : entry.tag;
  }

  #signalOfBirth(tensor: Tensor, backend: Backend | null, viewed: TensorInfo | null): Signal {
    const { dataIds, births, base } = this.#tracker.cursor;
    if (!isVariable(tensor)) {
      const code = (backend ? BIRTH : CLONE) + (tensor.id - base) * KINDS;
      return { code, key: tensor.dtype, shape: hashShape(tensor.shape), isView: viewed !== null };
    }
    let value = births - 1;
    while (value >= 0 && dataIds[value] !== tensor.dataId) value--;
    return { code: ASSIGN + value * KINDS, key: tensor.id, shape: 0, isView: false };
  }

  #followsBirth(tensor: Tensor, backend: Backend | null): boolean {
    const { repeats, cursor } = this.#tracker;
    const { follower } = repeats;
    const viewed = (backend && follower?.finder.viewedBy?.(tensor)) ?? null;
    const isOnBackend = backend === null || backend === follower?.pattern.backend;
    if (!isOnBackend || !follower?.expects(this.#signalOfBirth(tensor, backend, viewed))) {
      repeats.interrupt();
      return false;
    }
    if (viewed) follower.viewed.set(cursor.births, viewed.dataId);
    cursor.dataIds[cursor.births++] = tensor.dataId;
    follower.pass();
    return true;
  }

  #rehearseBirth(tensor: Tensor, backend: Backend | null): void {
    const { repeats, cursor, buffers, births, calls, engine } = this.#tracker;
    const buffer = buffers.of(tensor, backend);
    const finder = backend && buffers.finder(backend);
    const viewed: Partial<Tensor> | null = buffer.firstId === tensor.id ? null : (finder?.viewedBy?.(tensor) ?? null);
    const signal = this.#signalOfBirth(tensor, backend, viewed as TensorInfo | null);
    const kind = isVariable(tensor) ? ASSIGN : backend ? BIRTH : CLONE;
    // What a string takes, and what is shared by any other way than a kernel's input or a new value, is not checked.
    const isUnchecked = kind === ASSIGN ? signal.code < 0 : kind === CLONE && calls.op === null;
    if (isUnchecked || tensor.dtype === 'string' || (backend ?? engine.backendInstance) !== engine.backendInstance) {
      repeats.interrupt();
    }
    const event = this.#rehearse(signal, kind, tensor.id, undefined);
    const isOffDevice = buffer.offDevice;
    if (event) cursor.dataIds[cursor.births++] = tensor.dataId;
    const entry = births.born(tensor, buffer, tensor);
    if (!event) return;
    const needsCare = kind === ASSIGN || (finder?.needsCare ?? false);
    event.needsCare ||= needsCare;
    event.origin = entry.origin;
    event.birth = { entry, isOffDevice, viewedId: needsCare ? -1 : (viewed?.id ?? -1) };
    if (buffer.firstId === tensor.id) repeats.rehearsal?.noteBuffer(buffer);
  }
}
