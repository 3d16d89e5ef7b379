// `tfjs-memlab/browser` is shipped inside apps, and must stay small. Its bundle has these in place of the parts that
// only Node uses, or that it can do without. scripts/bundle-browser.mjs lists the modules that they replace.
import type { OomAnalysis as FullOomAnalysis } from '../core/oom/analysis.js';
import type { SavingsAnalysis as FullSavingsAnalysis } from '../core/savings/analysis.js';
import type { Listeners } from '../tracker/activity/listener.js';
import type { MemorySampler as FullMemorySampler } from '../tracker/leaks/memory-sampler.js';
import type { PassedSizes as FullPassedSizes } from '../tracker/oom/passed-sizes.js';
import type { Repeats as FullRepeats } from '../tracker/repeats/repeats.js';
import type { SavingsWatch as FullSavingsWatch } from '../tracker/savings/savings-watch.js';

/** What the rest of the code may call of a class. A listener needs none of the events. */
type Surface<Class> = Omit<Class, keyof Listeners>;

/** A page's host never asks for the fast path. */
export class Repeats implements Surface<FullRepeats> {
  followedSteps = 0;
  tracked(): void {}
  isBusy = (): boolean => false;
}

export const Replay = null;

/** A page has no native TensorFlow. */
export const nativeBackendHooks = (): null => null;
export const hookSavedModels = (): void => {};
export const GpuPlacement = null;

/** Without the driver, a page has no collector to ask and no figure for its heap. */
export const GcWatch = null;
export const hookFinalizers = (): void => {};

export class MemorySampler implements Surface<FullMemorySampler> {
  notePoint(): void {}
  noteDownload(): void {}
  pollCollections(): void {}
  sample(): void {}
  isDue = (): boolean => false;
  nativeBytes = (): number => 0;
}

/** This only tells a larger input from other causes of a failure. */
export class PassedSizes implements Surface<FullPassedSizes> {
  note(): void {}
  isWorthNoting = (): boolean => false;
  growthAt = (): null => null;
}

/** The ways to lower the peak are found only under `tfjs-memlab run`. */
export class SavingsWatch implements Surface<FullSavingsWatch> {
  allocationFailed(): void {}
}

export class SavingsAnalysis implements Surface<FullSavingsAnalysis> {
  observe(): void {}
  result = (): [] => [];
}

/** A failure is still recorded, and `report` explains it. */
export class OomAnalysis implements Surface<FullOomAnalysis> {
  observe(): void {}
  result = (): null => null;
}
