import type { Reading } from '../../core/reading.js';
import type { PhaseEnd } from '../../core/records.js';
import type { BufferFinder } from '../buffer-finders.js';
import type { Tracker } from '../tracker.js';
import type { Event, Signal } from './events.js';
import type { Pattern, Stop } from './rehearsal.js';
import { addTallies } from './tallies.js';

export const NOT_READ: Reading = {};

/**
 * Stands in for the tracker while cycles keep to a pattern: it reads memory at the pattern's stops, and writes each
 * step's point. The ledger stays as the rehearsal left it.
 */
export class Follower {
  readonly pattern: Pattern;
  readonly finder: BufferFinder;
  /** The whole cycles that it has followed. */
  cycles = 0;
  /** By birth: the `dataId`s of the cycle before, and in this one, that which a view that needed care was of. */
  earlierDataIds: (object | null)[];
  readonly viewed = new Map<number, object>();
  /** Of this cycle, by stop. */
  readonly readings: Reading[] = [];
  stopsPassed = 0;
  readonly #tracker: Tracker;
  /** By stop: the time until which its last reading stands. */
  readonly #standsUntilMs: number[] = [];

  constructor(tracker: Tracker, pattern: Pattern, dataIds: (object | null)[]) {
    this.#tracker = tracker;
    this.pattern = pattern;
    this.finder = tracker.buffers.finder(pattern.backend);
    this.earlierDataIds = dataIds;
  }

  get next(): Event {
    return this.pattern.events[this.#tracker.cursor.at] as Event;
  }

  expects({ code, key, shape, isView }: Signal): boolean {
    const { next } = this;
    return next.code === code && next.key === key && next.shape === shape && next.isView === isView;
  }

  /** Moves past the next event, and returns what its handler did in the rehearsal. */
  pass(): unknown {
    const { cursor } = this.#tracker;
    const { stops, events } = this.pattern;
    const { result } = this.next;
    const at = ++cursor.at;
    for (let stop = stops[this.stopsPassed]; stop?.at === at; stop = stops[this.stopsPassed]) {
      this.#read(stop, this.stopsPassed++);
    }
    if (at === events.length) this.#endCycle();
    return result;
  }

  #read({ tensorBytes, offDevice, uploads }: Stop, number: number): void {
    const { recorder, cursor, host } = this.#tracker;
    let totals = offDevice;
    for (const { device, bytes, birth, isCarried } of uploads) {
      const dataId = (isCarried ? this.earlierDataIds : cursor.dataIds)[birth] as object;
      if (!this.finder.sharesArray?.(dataId)) continue;
      totals = totals.map((total) => (total.device === device ? { ...total, bytes: total.bytes + bytes } : total));
    }
    if (totals === offDevice && host.now() < (this.#standsUntilMs[number] ?? 0)) return;
    this.readings[number] = recorder.readProbe('cheap', tensorBytes, totals);
    this.#standsUntilMs[number] = totals === offDevice ? host.probe.standsUntilMs : 0;
  }

  #endCycle(): void {
    const { cursor, recorder } = this.#tracker;
    const { point, tallies, period } = this.pattern;
    const { dataIds } = cursor;
    cursor.beginCycle(cursor.base + period, this.earlierDataIds);
    this.earlierDataIds = dataIds;
    this.stopsPassed = 0;
    this.cycles++;
    addTallies(tallies, this.#tracker);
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
