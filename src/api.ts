// The public API. Programs that are not being profiled load this file too, so it loads the profiler only on demand.
import {
  type AssertNoLeaksOptions,
  requireFunction,
  requireTensor,
  requireText,
  runsOf,
} from './core/api-arguments.js';
import type { Plan } from './core/plan/plan.js';
import type { PeakMeasurement } from './measure/measure-peak.js';
import { activeSession, type RunResult } from './node/active-session.js';
import { loadProfiler } from './node/load.js';
import type { Example, PlanModel, PlanOptions } from './node/plan/plan-model.js';
import { inheritedSettings } from './node/settings.js';
import type * as Profiler from './profiler.js';

export interface StartOptions {
  /** By default, a new folder under `memprofiles/`. */
  outputDir?: string;
}

const profiler = loadProfiler<typeof Profiler>;

/** Starts profiling this process, as `--profile 1` does. Does nothing if it is being profiled already. */
export function start({ outputDir }: StartOptions = {}): void {
  if (outputDir !== undefined) requireText(outputDir, 'outputDir');
  const inherited = outputDir === undefined ? inheritedSettings() : null;
  if (inherited) profiler().joinRun(inherited);
  else profiler().startRun(outputDir ?? null);
}

/** Ends a step here. From the first call on, the profiler no longer finds steps by itself. */
export function markStep(): void {
  activeSession()?.markStep();
}

/** Records the tensors that are alive now, for `--snapshot LABEL`. */
export function snapshot(label: string): void {
  requireText(label, "A snapshot's label");
  activeSession()?.snapshot(label);
}

/** Gives a tensor the name that reports show for it, and returns the tensor. */
export function nameTensor<Tensor extends { dataId: object }>(tensor: Tensor, name: string): Tensor {
  requireTensor(tensor);
  requireText(name, "A tensor's name");
  activeSession()?.nameTensor(tensor, name);
  return tensor;
}

/** Stops profiling, writes the reports and prints the summary. Returns null if nothing was recorded. */
export function stop(): RunResult | null {
  return activeSession()?.stop() ?? null;
}

/** Measures the tensor memory that a function needs, sync or async. It works with or without `start`. */
export function measurePeak<Value>(work: () => PromiseLike<Value>): Promise<PeakMeasurement<Value>>;
export function measurePeak<Value>(work: () => Value): PeakMeasurement<Value>;
export function measurePeak<Value>(
  work: () => Value | PromiseLike<Value>,
): PeakMeasurement<Value> | Promise<PeakMeasurement<Value>> {
  requireFunction(work, 'measurePeak');
  return profiler().measurePeak(work);
}

/**
 * Plans a model's memory with shapes alone: the peak over an epoch, and the largest batch that fits. The model is left
 * as it was.
 */
export function plan(model: PlanModel, example: Example, options?: PlanOptions): Plan;
/** @deprecated Pass the model with its own type. Anything but a model throws a TypeError. */
export function plan(model: object, example: Example, options?: PlanOptions): Plan;
export function plan(model: object, example: Example, options?: PlanOptions): Plan {
  return profiler().planModel(model, example, options);
}

/**
 * Fails if a function, sync or async, leaves tensors undisposed, other than those that it returns.
 * Where its calls leave some, it is called as many times again, to tell warm-up from a leak.
 */
export function assertNoLeaks<Value>(work: () => PromiseLike<Value>, options?: AssertNoLeaksOptions): Promise<Value>;
export function assertNoLeaks<Value>(work: () => Value, options?: AssertNoLeaksOptions): Value;
export function assertNoLeaks<Value>(
  work: () => Value | PromiseLike<Value>,
  options?: AssertNoLeaksOptions,
): Value | Promise<Value> {
  requireFunction(work, 'assertNoLeaks');
  return profiler().assertNoLeaks(work, runsOf(options));
}
