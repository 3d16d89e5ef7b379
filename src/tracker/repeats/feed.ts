import type { AfterCall, Patches } from '../../tfjs/patches.js';
import type { Backend, Tensor } from '../../tfjs/types.js';
import type { Entry } from '../ledger/entries.js';
import { BIRTH, type Event } from './events.js';
import type { EventType } from './handlers.js';
import type { Mode } from './mode.js';
import type { RepeatParts } from './parts.js';
import type { Repeats } from './repeats.js';
import { signalAbout } from './signals.js';
import { uninlined } from './uninlined.js';

type Send = <Key, Extra>(type: EventType<[Key] | [Key, Extra] | []>, key: Key, extra?: Extra) => boolean;
type About = <Extra>(type: EventType<[Entry] | [Entry, Extra]>, tensor: Tensor, extra?: Extra) => void;

/**
 * Takes from the hooks the events that come in every step and that the cursor has not passed. Each is checked against
 * the pattern where one is being followed, and is otherwise tracked.
 */
export class Feed {
  readonly #parts: RepeatParts;
  readonly #patches: Patches;
  readonly #mode: Mode;
  readonly #repeats: Repeats;

  constructor(parts: RepeatParts, patches: Patches, mode: Mode, repeats: Repeats) {
    this.#parts = parts;
    this.#patches = patches;
    this.#mode = mode;
    this.#repeats = repeats;
  }

  /** The event that the pattern has next, where one is being followed. The ledger is then behind. */
  get expected(): Event | undefined {
    return this.#mode.follower?.next;
  }

  /** Whether events are being noted or checked, so that even one with nothing to track has to be sent. */
  get comparesEvents(): boolean {
    return this.#mode.follower !== null || this.#mode.rehearsal !== null;
  }

  /** Has the latest event reach its hook's slow path in each repeat too. */
  needFullCheck(): void {
    this.#mode.rehearsal?.needFullCheck();
  }

  /** Events of a type are alike if their keys are the same. Says whether the handler returns true. */
  readonly send: Send = uninlined((type: number, key: unknown, extra: unknown): boolean => {
    if (!this.#patches.active) return false;
    const mode = this.#mode;
    try {
      const { follower } = mode;
      if (follower?.takes(type, key)) return follower.result;
      if (follower) mode.catchUp();
      const { state, handlers } = this.#parts;
      const event = mode.rehearsal?.add({ code: type, key, shape: 0, isView: false }, type, -1, extra);
      const { steps } = state;
      const result = handlers.run(type, key, extra) === true;
      if (event && result) event.result = event.needsFullCheck = true;
      if (event || state.steps !== steps) this.#repeats.tracked(steps, type, key);
      return result;
    } catch (error) {
      this.#patches.fail(error);
      return false;
    }
  });

  /** The start of a call, for `Patches.wrap`. */
  enter<Key, Extra>(type: EventType<[Key, Extra]>, key: Key, extra?: Extra): AfterCall {
    if (!this.#parts.cursor.passes(type, key)) this.send(type, key, extra);
    return this.#leave;
  }

  readonly #leave: AfterCall = (_result, threw) => {
    const { cursor, handlers } = this.#parts;
    if (!cursor.passes(handlers.left, threw)) this.send(handlers.left, threw);
  };

  /** An event of one tensor. The handler is not run for a tensor that the ledger cannot know. */
  readonly about: About = uninlined((type: number, tensor: Tensor, extra: unknown): void => {
    // Kernels are also handed bare tensor infos, which have no id.
    if (!this.#patches.active || tensor.id === undefined) return;
    const mode = this.#mode;
    try {
      if (mode.follower?.takesTensor(type, tensor, extra)) return;
      if (mode.follower) mode.catchUp();
      const { state, lifetimes, handlers } = this.#parts;
      mode.rehearsal?.add(signalAbout(this.#parts, type, tensor, extra), type, tensor.id, extra);
      const { steps } = state;
      const entry = lifetimes.entryOf(tensor);
      if (entry) handlers.run(type, entry, extra);
      if (state.steps !== steps) this.#repeats.tracked(steps, type, null);
    } catch (error) {
      this.#patches.fail(error);
    }
  });

  /** `backend` is null where the tensor is on a `dataId` that TF.js knew before. */
  readonly born = uninlined((tensor: Tensor, backend: Backend | null): void => {
    if (!this.#patches.active) return;
    const mode = this.#mode;
    try {
      if (mode.follower?.takesBirth(tensor, backend)) return;
      if (mode.follower) mode.catchUp();
      const { state, lifetimes, buffers } = this.#parts;
      const { steps } = state;
      const buffer = buffers.of(tensor, backend);
      const { rehearsal } = mode;
      const noteEntry = rehearsal?.addBirth(tensor, buffer, backend);
      if (noteEntry === null) mode.catchUp();
      const entry = lifetimes.born(tensor, buffer, tensor);
      noteEntry?.(entry);
      if (rehearsal || state.steps !== steps) this.#repeats.tracked(steps, BIRTH, null);
    } catch (error) {
      this.#patches.fail(error);
    }
  });
}
