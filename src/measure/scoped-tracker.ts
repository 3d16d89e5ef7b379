import type { Surroundings } from '../../reporters/leaks/text.js';
import { NO_READINGS } from '../core/probe.js';
import type { CaptureRecord } from '../core/records.js';
import { currentEngine, isSupportedEngine } from '../tfjs/engine-watch.js';
import type { TrackerHost } from '../tracker/host.js';
import { Tracker } from '../tracker/tracker.js';

/** What Node and a page each supply. */
export interface Platform {
  host(parts: Pick<TrackerHost, 'emit' | 'probe' | 'onFault' | 'thorough' | 'followsRepeats'>): TrackerHost;
  surroundings(): Surroundings;
  assertionError(message: string): Error;
}

export interface ScopedTracker {
  tracker: Tracker;
  /** Stops the tracker. Throws if it met a fault, since its figures are then not to be trusted. */
  stop(): void;
}

/** A tracker for the length of one API call. It writes no file, and works beside a profiled run or without one. */
export function startScopedTrackerOn(
  platform: Platform,
  caller: string,
  thorough: boolean,
  emit: (record: CaptureRecord) => void,
): ScopedTracker {
  const engine = currentEngine();
  if (!engine) throw new Error(`${caller} needs TF.js to be loaded first`);
  if (!isSupportedEngine(engine)) throw new Error(`${caller} needs TF.js 3.0 or later`);
  const faults: unknown[] = [];
  const tracker = new Tracker(
    engine,
    platform.host({
      emit,
      probe: NO_READINGS,
      thorough,
      followsRepeats: !thorough,
      onFault: (fault) => faults.push(fault),
    }),
  );
  const stop = (): void => {
    tracker.stop();
    if (faults.length > 0) throw new Error(`${caller} met a fault in the profiler`, { cause: faults[0] });
  };
  return { tracker, stop };
}

export function isPromiseLike<Value>(value: Value | PromiseLike<Value>): value is PromiseLike<Value> {
  return typeof (value as Partial<PromiseLike<Value>> | null | undefined)?.then === 'function';
}

/** Runs `work`, which may be async, and then `finish` with its result. If it fails, `abandon` runs in place of that. */
export function afterWork<Value, Result>(
  work: () => Value | PromiseLike<Value>,
  finish: (value: Value) => Result,
  abandon: () => void,
): Result | Promise<Result> {
  const fail = (error: unknown): never => {
    abandon();
    throw error;
  };
  let value: Value | PromiseLike<Value>;
  try {
    value = work();
  } catch (error) {
    return fail(error);
  }
  return isPromiseLike(value) ? Promise.resolve(value).then(finish, fail) : finish(value);
}
