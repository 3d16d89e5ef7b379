// The measurements of src/measure, on Node.
import { AssertionError } from 'node:assert';
import type { CaptureRecord } from '../../core/records.js';
import { assertNoLeaksOn } from '../../measure/assert-no-leaks.js';
import { measurePeakOn, type PeakMeasurement } from '../../measure/measure-peak.js';
import { type Platform, type ScopedTracker, startScopedTrackerOn } from '../../measure/scoped-tracker.js';
import { nodeHost } from '../host/node-host.js';
import { readExcerpt } from '../input/source-files.js';

const NODE: Platform = {
  host: nodeHost,
  surroundings: () => ({ cwd: process.cwd(), excerptOf: (site) => readExcerpt(site, Infinity) }),
  assertionError: (message) => new AssertionError({ message, operator: 'assertNoLeaks' }),
};

export function startScopedTracker(
  caller: string,
  thorough: boolean,
  emit: (record: CaptureRecord) => void,
): ScopedTracker {
  return startScopedTrackerOn(NODE, caller, thorough, emit);
}

export function measurePeak<Value>(
  work: () => Value | PromiseLike<Value>,
): PeakMeasurement<Value> | Promise<PeakMeasurement<Value>> {
  return measurePeakOn(NODE, work);
}

export function assertNoLeaks<Value>(work: () => Value | PromiseLike<Value>, runs: number): Value | Promise<Value> {
  return assertNoLeaksOn(NODE, work, runs);
}
