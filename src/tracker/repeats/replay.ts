import type { Reading } from '../../core/reading.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Origin } from '../stacks/origins.js';
import { BIRTH, type Birth, type Event, OLD } from './events.js';
import { type Follower, NOT_READ } from './follower.js';
import type { RepeatParts } from './parts.js';

/** Brings the ledger up to the present, by tracking the events that have passed in the cycle under way. */
export class Replay {
  /** That of the event being tracked. No stack that is read now would be its own. */
  origin: Origin | null = null;
  readonly #parts: RepeatParts;
  readonly #follower: Follower;
  /** From a rehearsed tensor's id to that of its counterpart in this cycle. */
  readonly #shift: number;
  #recalled = 0;
  #births = 0;

  constructor(follower: Follower) {
    const { parts } = follower;
    this.#parts = parts;
    this.#follower = follower;
    this.#shift = parts.cursor.base - follower.pattern.base;
  }

  run(passed: number): void {
    this.#handOver();
    for (const event of this.#follower.pattern.events.slice(0, passed)) {
      const id = event.code === event.type + OLD ? event.id : event.id + this.#shift;
      this.origin = event.origin?.carried ?? event.origin;
      if (event.birth) this.#enter(event, event.birth, id);
      else this.#handle(event, id);
    }
  }

  /** The next of the readings that were taken at the time. */
  recall(): Reading {
    const { readings, stopsPassed } = this.#follower;
    return (this.#recalled < stopsPassed && readings[this.#recalled++]) || NOT_READ;
  }

  /** The entries of the rehearsal's survivors become those of the last whole cycle's. */
  #handOver(): void {
    const { lifetimes, dataIds, ledger, cursor } = this.#parts;
    const { pattern, earlierDataIds, finder } = this.#follower;
    const shift = this.#shift - pattern.period;
    lifetimes.renumber(
      pattern.survivors.flatMap(({ entry }) => (entry.isOfVariable ? [] : entry)),
      shift,
    );
    for (const buffer of new Set(pattern.survivors.map(({ entry }) => entry.buffer))) buffer.firstId += shift;
    for (const { entry, birth, bufferBirth, wasOffDevice } of pattern.survivors) {
      const { buffer } = entry;
      dataIds.set(earlierDataIds[birth] as object, buffer);
      if (!wasOffDevice) continue;
      const dataId = earlierDataIds[bufferBirth] as object;
      buffer.isShared = finder.sharesArray?.(dataId) ?? false;
      ledger.place(buffer, buffer.device, finder.isOffDevice?.(dataId, entry.dtype) ?? true);
    }
    lifetimes.latestId = cursor.base;
  }

  #handle({ type, code, key, extra, id: rehearsedId }: Event, id: number): void {
    const { handlers, lifetimes } = this.#parts;
    if (rehearsedId === -1) {
      handlers.run(type, key, extra);
      return;
    }
    // Another old tensor may have been read in its place.
    const entry = type === handlers.read && code === type + OLD ? undefined : lifetimes.find(id);
    if (entry) handlers.run(type, entry, extra);
  }

  #enter(event: Event, birth: Birth, id: number): void {
    const { lifetimes, dataIds, cursor } = this.#parts;
    const number = this.#births++;
    const dataId = cursor.dataIds[number] as object;
    let buffer: TensorBuffer | undefined;
    if (event.type !== BIRTH) buffer = dataIds.get(dataId);
    else if (!event.isView) buffer = this.#newBuffer(birth, dataId, id);
    else if (!birth.viewed) buffer = dataIds.get(this.#follower.viewed.get(number) as object);
    else buffer = lifetimes.find(birth.viewed.id + (birth.viewed.isVariable ? 0 : this.#shift))?.buffer;
    if (!buffer) throw new Error('a tensor of a repeated step has no buffer');
    dataIds.set(dataId, buffer);
    const { shape, dtype } = birth.entry;
    const isAssign = birth.entry.isOfVariable;
    lifetimes.born({ id: isAssign ? event.id : id, shape, dtype }, buffer, null);
  }

  #newBuffer({ entry, isOffDevice }: Birth, dataId: object, id: number): TensorBuffer {
    const { finder } = this.#follower;
    const buffer = new TensorBuffer(entry.buffer.bytes, entry.buffer.device);
    buffer.firstId = id;
    buffer.mayBeShared = entry.buffer.mayBeShared;
    buffer.isShared = finder.sharesArray?.(dataId) ?? false;
    buffer.offDevice = isOffDevice && (finder.isOffDevice?.(dataId, entry.dtype) ?? true);
    return buffer;
  }
}
