import { deferralOf } from '../tfjs/deferral.js';
import { currentEngine } from '../tfjs/engine-watch.js';
import { afterWork, type Platform, startScopedTrackerOn } from './scoped-tracker.js';

export interface PeakMeasurement<Value> {
  /** What the function returned. */
  result: Value;
  /** The bytes of the live tensors at their peak, less those at the start. */
  peakBytes: number;
  /** The bytes of the live tensors at the end, less those at the start. Negative where more was freed than made. */
  retainedBytes: number;
}

export function measurePeakOn<Value>(
  platform: Platform,
  work: () => Value | PromiseLike<Value>,
): PeakMeasurement<Value> | Promise<PeakMeasurement<Value>> {
  // Inside a tidy, the memory saver would run the kernels before and after this call together, when the tidy ends.
  const runWaiting = (): void => {
    const engine = currentEngine();
    if (engine) deferralOf(engine).saver?.runWaiting();
  };
  runWaiting();
  const { tracker, stop } = startScopedTrackerOn(platform, 'measurePeak', false, () => {});
  const finish = (result: Value): PeakMeasurement<Value> => {
    try {
      runWaiting();
    } finally {
      stop();
    }
    const { highestRise, risenBytes } = tracker.totals();
    return { result, peakBytes: highestRise, retainedBytes: risenBytes };
  };
  return afterWork(work, finish, () => tracker.abort());
}
