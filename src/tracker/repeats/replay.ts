import type { Reading } from '../../core/reading.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Origin } from '../stacks/origins.js';
import type { Tracker } from '../tracker.js';
import { BIRTH, type Birth, type Event, OLD } from './events.js';
import { type Follower, NOT_READ } from './follower.js';

/** Brings the ledger up to the present, by tracking the events that have passed in the cycle under way. */
export class Replay {
  /** That of the event being tracked. No stack that is read now would be its own. */
  origin: Origin | null = null;
  readonly #tracker: Tracker;
  readonly #follower: Follower;
  /** From a rehearsed tensor's id to that of its like in this cycle. */
  readonly #shift: number;
  #recalled = 0;
  #births = 0;

  constructor(tracker: Tracker, follower: Follower) {
    this.#tracker = tracker;
    this.#follower = follower;
    this.#shift = tracker.cursor.base - follower.pattern.base;
  }

  run(passed: number): void {
    const { feed } = this.#tracker;
    this.#handOver();
    for (const event of this.#follower.pattern.events.slice(0, passed)) {
      const id = event.code === event.kind + OLD ? event.id : event.id + this.#shift;
      this.origin = event.origin?.carried ?? event.origin;
      if (event.birth) this.#enter(event, event.birth, id);
      else feed.replay(event, id);
    }
  }

  /** The next of the readings that were taken at the time. */
  recall(): Reading {
    const { readings, stopsPassed } = this.#follower;
    return (this.#recalled < stopsPassed && readings[this.#recalled++]) || NOT_READ;
  }

  /** The entries of the rehearsal's survivors become those of the last whole cycle's. */
  #handOver(): void {
    const { births, buffers, ledger, cursor, feed } = this.#tracker;
    const { pattern, earlierDataIds, finder } = this.#follower;
    const shift = this.#shift - pattern.period;
    births.renumber(
      pattern.survivors.flatMap(({ entry }) => (births.isOfVariable(entry) ? [] : entry)),
      shift,
    );
    for (const buffer of new Set(pattern.survivors.map(({ entry }) => entry.buffer))) buffer.firstId += shift;
    for (const { entry, birth, bufferBirth, wasOffDevice } of pattern.survivors) {
      const { buffer } = entry;
      buffers.tie(earlierDataIds[birth] as object, buffer);
      if (!wasOffDevice) continue;
      const dataId = earlierDataIds[bufferBirth] as object;
      buffer.isShared = finder.sharesArray?.(dataId) ?? false;
      ledger.place(buffer, buffer.device, finder.isOffDevice?.(dataId, entry.dtype) ?? true);
    }
    feed.latestId = cursor.base;
  }

  #enter(event: Event, birth: Birth, id: number): void {
    const { births, buffers, cursor, feed } = this.#tracker;
    const number = this.#births++;
    const dataId = cursor.dataIds[number] as object;
    let buffer: TensorBuffer | undefined;
    if (event.kind !== BIRTH) buffer = buffers.tiedTo(dataId);
    else if (!event.isView) buffer = this.#newBuffer(birth, dataId, id);
    else if (!birth.viewed) buffer = buffers.tiedTo(this.#follower.viewed.get(number) as object);
    else buffer = births.find(birth.viewed.id + (birth.viewed.isVariable ? 0 : this.#shift))?.buffer;
    if (!buffer) throw new Error('a tensor of a repeated step has no buffer');
    buffers.tie(dataId, buffer);
    const { shape, dtype } = birth.entry;
    const isAssign = births.isOfVariable(birth.entry);
    if (!isAssign) feed.latestId = id;
    births.born({ id: isAssign ? event.id : id, shape, dtype }, buffer, null);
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
