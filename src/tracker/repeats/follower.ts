import type { Reading } from '../../core/reading.js';
import type { PhaseEnd } from '../../core/records.js';
import type { Backend, Tensor } from '../../tfjs/types.js';
import type { BufferFinder } from '../buffers/finders.js';
import { readMemory } from '../recording/readings.js';
import { type Event, OLD, type Signal } from './events.js';
import type { RepeatParts } from './parts.js';
import type { Pattern, Stop } from './pattern.js';
import { signalAbout, signalOfBirth } from './signals.js';
import { addTallies } from './tallies.js';

export const NOT_READ: Reading = {};
const MOST_STANDING = 8;

/** A reading that the probe would only repeat if it were asked before `untilMs`. */
interface StandingReading {
  reading: Reading;
  untilMs: number;
}

/**
 * Stands in for the tracker while cycles keep to a pattern: it reads memory at the pattern's stops, and writes each
 * step's point. The ledger stays as the rehearsal left it.
 */
export class Follower {
  readonly pattern: Pattern;
  readonly finder: BufferFinder;
  /** The whole cycles that it has followed. */
  cycles = 0;
  /** The `dataId`s of the cycle before, by birth. */
  earlierDataIds: (object | null)[];
  /** By birth: the `dataId` that a view is of, for the views that needed a full check. */
  readonly viewed = new Map<number, object>();
  /** Of this cycle, by stop. */
  readonly readings: Reading[] = [];
  stopsPassed = 0;
  /** What the handler of the event that it last took returned in the rehearsal. */
  result = false;
  readonly parts: RepeatParts;
  /** By stop, and by the bytes that turned out to be shared there. */
  readonly #standing: Map<number, StandingReading>[];

  constructor(parts: RepeatParts, pattern: Pattern, dataIds: (object | null)[]) {
    this.parts = parts;
    this.pattern = pattern;
    this.finder = parts.buffers.finder(pattern.backend);
    this.earlierDataIds = dataIds;
    this.#standing = pattern.stops.map(() => new Map());
  }

  get next(): Event {
    return this.pattern.events[this.parts.cursor.at] as Event;
  }

  /** Each of these moves past an event if it is the pattern's next, and says whether it was. */
  takes(type: number, key: unknown): boolean {
    const { next } = this;
    if (next.code !== type || next.key !== key) return false;
    this.result = next.result;
    this.#pass();
    return true;
  }

  takesTensor(type: number, tensor: Tensor, extra: unknown): boolean {
    const { handlers, lifetimes, listeners } = this.parts;
    const signal = signalAbout(this.parts, type, tensor, extra);
    if (!this.#expects(signal)) return false;
    const older = type === handlers.read && signal.code === type + OLD && lifetimes.find(tensor.id);
    if (older) listeners.read(older);
    this.#pass();
    return true;
  }

  takesBirth(tensor: Tensor, backend: Backend | null): boolean {
    const { cursor } = this.parts;
    if (backend !== null && backend !== this.pattern.backend) return false;
    const viewed = (backend && this.finder.viewedBy?.(tensor)) ?? null;
    if (!this.#expects(signalOfBirth(this.parts, tensor, backend, viewed !== null))) return false;
    if (viewed) this.viewed.set(cursor.births, viewed.dataId);
    cursor.dataIds[cursor.births++] = tensor.dataId;
    this.#pass();
    return true;
  }

  #expects({ code, key, shape, isView }: Signal): boolean {
    const { next } = this;
    return next.code === code && next.key === key && next.shape === shape && next.isView === isView;
  }

  #pass(): void {
    const { cursor } = this.parts;
    const { stops, events } = this.pattern;
    const at = ++cursor.at;
    for (let stop = stops[this.stopsPassed]; stop?.at === at; stop = stops[this.stopsPassed]) {
      this.readings[this.stopsPassed] = this.#read(stop, this.stopsPassed);
      this.stopsPassed++;
    }
    if (at === events.length) this.#endCycle();
  }

  #read({ tensorBytes, offDevice, uploads }: Stop, number: number): Reading {
    const { cursor, host } = this.parts;
    let sharedBytes = 0;
    for (const { bytes, birth, isCarried } of uploads) {
      const dataId = (isCarried ? this.earlierDataIds : cursor.dataIds)[birth] as object;
      if (this.finder.sharesArray?.(dataId)) sharedBytes += bytes;
    }
    const standing = this.#standing[number] as Map<number, StandingReading>;
    const earlier = standing.get(sharedBytes);
    if (earlier && host.now() < earlier.untilMs) return earlier.reading;
    const { device } = this.finder;
    const totals = offDevice.map((total) => ({
      ...total,
      bytes: total.bytes + (total.device === device ? sharedBytes : 0),
    }));
    const reading = readMemory(host.probe, 'cheap', tensorBytes, totals);
    if (standing.size >= MOST_STANDING) standing.clear();
    standing.set(sharedBytes, { reading, untilMs: host.probe.standsUntilMs });
    return reading;
  }

  #endCycle(): void {
    const { cursor, recorder, state } = this.parts;
    const { point, tallies, period } = this.pattern;
    const { dataIds } = cursor;
    cursor.beginCycle(cursor.base + period, this.earlierDataIds);
    this.earlierDataIds = dataIds;
    this.stopsPassed = 0;
    this.cycles++;
    state.steps++;
    addTallies(tallies, this.parts);
    recorder.repeatStep(tallies.clock, {
      kind: point.kind,
      peak: point.peak,
      reading: this.#readingAt(point.reading),
      atPeak: point.atPeak === null ? null : this.#readingAt(point.atPeak),
      forward: this.#phaseEnd(point.forward),
      backward: this.#phaseEnd(point.backward),
    });
  }

  #readingAt(stop: number): Reading {
    return this.readings[stop] ?? NOT_READ;
  }

  #phaseEnd(end: { tensorBytes: number; reading: number } | null): PhaseEnd | null {
    return end && { tensorBytes: end.tensorBytes, reading: this.#readingAt(end.reading) };
  }
}
