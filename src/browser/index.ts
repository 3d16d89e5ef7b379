// `tfjs-memlab/browser`: the API inside a page, a worker or a browser's test runner.
import {
  type AssertNoLeaksOptions,
  requireFunction,
  requireTensor,
  requireText,
  runsOf,
} from '../core/api-arguments.js';
import { assertNoLeaksOn } from '../measure/assert-no-leaks.js';
import { measurePeakOn, type PeakMeasurement } from '../measure/measure-peak.js';
import type { Platform } from '../measure/scoped-tracker.js';
import { isTensor } from '../tfjs/types.js';
import { pageHost } from './host/page-host.js';
import { DRIVEN_SLOT } from './protocol.js';
import { type PageResult, Recording } from './recording.js';
import type { Driven } from './session.js';

export type { AssertNoLeaksOptions, PageResult, PeakMeasurement };

const PAGE: Platform = {
  host: pageHost,
  surroundings: () => ({ cwd: undefined, excerptOf: () => null }),
  assertionError: (message) => Object.assign(new Error(message), { name: 'AssertionError' }),
};

let recording: Recording | null = null;

/** The app's own, and that of `tfjs-memlab run`. Each records with no regard to the other. */
function trackers(): NonNullable<Driven['session']['tracker']>[] {
  const driven: Driven | undefined = Reflect.get(globalThis, DRIVEN_SLOT);
  return [recording, driven].flatMap((owner) => owner?.session.tracker ?? []);
}

/** Starts recording, now or when TF.js loads. Does nothing if it has been started already. */
export function start(): void {
  recording ??= new Recording();
}

/** Stops recording, and gives the summary and the capture. Returns null if nothing was recorded. */
export function stop(): PageResult | null {
  const stopped = recording;
  recording = null;
  return stopped?.stop() ?? null;
}

/** Ends a step here. From the first call on, the profiler no longer finds steps by itself. */
export function markStep(): void {
  for (const tracker of trackers()) tracker.markStep();
}

/** Records the tensors that are alive now, for `--snapshot LABEL`. */
export function snapshot(label: string): void {
  requireText(label, "A snapshot's label");
  for (const tracker of trackers()) tracker.snapshot(label);
}

/** Gives a tensor the name that reports show for it, and returns the tensor. */
export function nameTensor<Tensor extends { dataId: object }>(tensor: Tensor, name: string): Tensor {
  requireTensor(tensor);
  requireText(name, "A tensor's name");
  if (isTensor(tensor)) for (const tracker of trackers()) tracker.nameTensor(tensor, name);
  return tensor;
}

/** Measures the tensor memory that a function needs, sync or async. It works with or without `start`. */
export function measurePeak<Value>(work: () => PromiseLike<Value>): Promise<PeakMeasurement<Value>>;
export function measurePeak<Value>(work: () => Value): PeakMeasurement<Value>;
export function measurePeak(work: () => unknown): unknown {
  requireFunction(work, 'measurePeak');
  return measurePeakOn(PAGE, work);
}

/**
 * Fails if a function, sync or async, leaves tensors undisposed, other than those that it returns.
 * Where its calls leave some, it is called as many times again, to tell warm-up from a leak.
 */
export function assertNoLeaks<Value>(work: () => PromiseLike<Value>, options?: AssertNoLeaksOptions): Promise<Value>;
export function assertNoLeaks<Value>(work: () => Value, options?: AssertNoLeaksOptions): Value;
export function assertNoLeaks(work: () => unknown, options?: AssertNoLeaksOptions): unknown {
  requireFunction(work, 'assertNoLeaks');
  return assertNoLeaksOn(PAGE, work, runsOf(options));
}
