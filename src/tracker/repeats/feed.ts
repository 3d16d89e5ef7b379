import type { AfterCall } from '../../tfjs/patches.js';
import type { Backend, Tensor } from '../../tfjs/types.js';
import type { Entry } from '../ledger/entries.js';
import type { Tracker } from '../tracker.js';
import { BIRTH, type Event, FIRST_DEFINED_KIND, OLD } from './events.js';
import { signalAbout } from './signals.js';
import { uninlined } from './uninlined.js';

/** Ends what the start of a call began. */
export type Leave = (threw: boolean) => void;

/** A number that stands for a handler. Its type says what the handler takes. */
export type Kind<Takes> = number & { takes?: Takes };

type Handler = (first: unknown, second: unknown) => unknown;
type Send = <Key, Extra>(kind: Kind<[Key] | [Key, Extra] | []>, key: Key, extra?: Extra) => boolean;
type About = <Extra>(kind: Kind<[Entry] | [Entry, Extra]>, tensor: Tensor, extra?: Extra) => void;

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
  /** By kind. Births have none. */
  readonly #handlers: Handler[] = new Array(FIRST_DEFINED_KIND).fill(() => {});
  /** For each hooked call that is running. */
  readonly #leaves: (Leave | undefined)[] = [];
  readonly #left = this.define((threw: boolean) => this.#leaves.pop()?.(threw));

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.read = this.define((entry: Entry) => {
      if (tracker.steps.phase === 'forward') tracker.labels.noteInput(entry);
      if (entry.trace !== null) tracker.leaks.read(entry);
    });
  }

  get openCalls(): number {
    return this.#leaves.length;
  }

  define<Takes extends unknown[]>(handler: (...takes: Takes) => unknown): Kind<Takes> {
    if (this.#handlers.length === OLD) throw new Error('there are too many kinds of event');
    return this.#handlers.push(handler as unknown as Handler) - 1;
  }

  /** For the start of a call, which `enter` sends. */
  defineCall<Key, Extra>(begin: (key: Key, extra: Extra) => Leave | undefined): Kind<[Key, Extra]> {
    return this.define((key: Key, extra: Extra) => void this.#leaves.push(begin(key, extra)));
  }

  /** Events of a kind are alike if their keys are the same. Says whether the handler returns true. */
  readonly send: Send = uninlined((kind: number, key: unknown, extra: unknown): boolean => {
    const { patches, repeats, recorder } = this.#tracker;
    if (!patches.active) return false;
    try {
      const { follower } = repeats;
      if (follower?.takes(kind, key)) return follower.result;
      if (follower) repeats.interrupt();
      const event = repeats.rehearsal?.add({ code: kind, key, shape: 0, isView: false }, kind, -1, extra);
      const { steps } = recorder;
      const result = (this.#handlers[kind] as Handler)(key, extra) === true;
      if (event && result) event.result = event.needsCare = true;
      if (event || recorder.steps !== steps) repeats.tracked(steps, kind, key);
      return result;
    } catch (error) {
      this.#tracker.fault(error);
      return false;
    }
  });

  /** For `Patches.beside`. */
  enter<Key, Extra>(kind: Kind<[Key, Extra]>, key: Key, extra?: Extra): AfterCall {
    if (!this.#tracker.cursor.passes(kind, key)) this.send(kind, key, extra);
    return this.leave;
  }

  readonly leave: AfterCall = (_result, threw) => {
    if (!this.#tracker.cursor.passes(this.#left, threw)) this.send(this.#left, threw);
  };

  /** An event of one tensor. The handler is not run for a tensor that the ledger cannot know. */
  readonly about: About = uninlined((kind: number, tensor: Tensor, extra: unknown): void => {
    const { patches, repeats, recorder, births } = this.#tracker;
    // Kernels are also handed bare tensor infos, which have no id.
    if (!patches.active || tensor.id === undefined) return;
    try {
      if (repeats.follower?.takesTensor(kind, tensor, extra)) return;
      if (repeats.follower) repeats.interrupt();
      repeats.rehearsal?.add(signalAbout(this.#tracker, kind, tensor, extra), kind, tensor.id, extra);
      const { steps } = recorder;
      const entry = births.entryOf(tensor);
      if (entry) (this.#handlers[kind] as Handler)(entry, extra);
      if (recorder.steps !== steps) repeats.tracked(steps, kind, null);
    } catch (error) {
      this.#tracker.fault(error);
    }
  });

  /** `backend` is null where the tensor is on a `dataId` that TF.js knew before. */
  readonly born = uninlined((tensor: Tensor, backend: Backend | null): void => {
    const { patches, repeats, recorder, births, buffers } = this.#tracker;
    if (!patches.active) return;
    try {
      if (repeats.follower?.takesBirth(tensor, backend)) return;
      if (repeats.follower) repeats.interrupt();
      const { steps } = recorder;
      if (tensor.id > this.latestId) this.latestId = tensor.id;
      const buffer = buffers.of(tensor, backend);
      const { rehearsal } = repeats;
      const noteEntry = rehearsal?.addBirth(tensor, buffer, backend);
      const entry = births.born(tensor, buffer, tensor);
      noteEntry?.(entry);
      if (rehearsal || recorder.steps !== steps) repeats.tracked(steps, BIRTH, null);
    } catch (error) {
      this.#tracker.fault(error);
    }
  });

  /** Tracks a past event other than a birth. `id` is that of its tensor, if it has one. */
  replay({ kind, code, key, extra, id: rehearsedId }: Event, id: number): void {
    const handler = this.#handlers[kind] as Handler;
    if (rehearsedId === -1) {
      handler(key, extra);
      return;
    }
    // Another old tensor may have been read in its place.
    const entry = kind === this.read && code === kind + OLD ? undefined : this.#tracker.births.find(id);
    if (entry) handler(entry, extra);
  }
}
