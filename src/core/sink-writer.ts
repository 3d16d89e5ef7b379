import type { Profile } from './profile.js';
import type { CaptureRecord } from './records.js';
import { ProfileReducer } from './reducer.js';
import type { Sink } from './sink.js';

const FLUSH_EVERY_MS = 400;
/** Points that outlive two of V8's scavenges swell its young space, and then lie as garbage in the old one. */
const MOST_WAITING = 32;
/** These records are rare, and the process may not live to the next point. */
const URGENT: ReadonlySet<string> = new Set(['run', 'device', 'snapshot', 'oom', 'warning']);
const REFRESH_EVERY_MS = 1000;
/** Refreshing the sinks takes at most one part in this many of the run's time. */
const REFRESH_SHARE = 300;
/** Until the run has warmed up, a refresh is slow for reasons that will not last. */
const LONGEST_EARLY_WAIT_MS = 5000;

/** Reduces a run's records to a profile, and hands both to a list of sinks, at a pace that costs the run little. */
export class SinkWriter {
  readonly #sinks: readonly Sink[];
  readonly #reducer = new ProfileReducer();
  readonly #startMs = performance.now();
  /** The points of quick steps are written many at a time, while the code for them is in the processor's cache. */
  readonly #waiting: CaptureRecord[] = [];
  /** The next flush is due at this `timeMs` of a point. */
  #nextFlushAt = 0;
  #nextRefreshMs = this.#startMs + REFRESH_EVERY_MS;
  #hasNews = false;
  #hasSteps = false;

  /** The sinks are called in the order of the list. */
  constructor(sinks: readonly Sink[]) {
    this.#sinks = sinks;
  }

  add(record: CaptureRecord): void {
    this.#waiting.push(record);
    if (record.type === 'point') {
      const isFirstStep = record.kind !== 'sample' && !this.#hasSteps;
      this.#hasSteps ||= isFirstStep;
      if (this.#waiting.length >= MOST_WAITING) this.#takeWaiting();
      // The tracker has paced the samples already.
      if (record.kind !== 'sample' && !isFirstStep && record.timeMs < this.#nextFlushAt) return;
      this.#nextFlushAt = record.timeMs + FLUSH_EVERY_MS;
      this.catchUp();
    } else if (URGENT.has(record.type)) {
      this.#flush();
    } else {
      // Only a point is sure not to change while it waits.
      this.#takeWaiting();
      // The totals by line come about as often as a flush, so the next point writes both in one batch.
      if (record.type === 'lines') this.#nextFlushAt = 0;
    }
  }

  /** Flushes the sinks, and refreshes them if that is due. */
  catchUp(): void {
    this.#flush();
    const now = performance.now();
    if (now < this.#nextRefreshMs || !this.#hasNews) return;
    this.#hasNews = false;
    const profile = this.#reducer.profile();
    for (const sink of this.#sinks) sink.refresh?.(profile);
    const end = performance.now();
    const wait = Math.min(REFRESH_SHARE * (end - now), Math.max(LONGEST_EARLY_WAIT_MS, end - this.#startMs));
    this.#nextRefreshMs = end + Math.max(REFRESH_EVERY_MS, wait);
  }

  finish(): Profile {
    this.#flush();
    const profile = this.#reducer.profile();
    for (const sink of this.#sinks) sink.finish?.(profile);
    return profile;
  }

  #flush(): void {
    this.#takeWaiting();
    for (const sink of this.#sinks) sink.flush?.();
  }

  #takeWaiting(): void {
    for (const record of this.#waiting.splice(0)) {
      for (const sink of this.#sinks) sink.add?.(record);
      this.#reducer.add(record);
      this.#hasNews = true;
    }
  }
}
