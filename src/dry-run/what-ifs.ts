import type { WhatIfs } from '../core/plan/plan.js';
import { saveMemory } from '../saver/save-memory.js';
import { deferralOf } from '../tfjs/deferral.js';
import type { Patches } from '../tfjs/patches.js';
import type { Tracker } from '../tracker/tracker.js';
import { halveActivations } from './half-precision.js';
import { changeUpdates } from './optimizer-swap.js';

/** Returns a function that gives the reason, if a what-if could not be applied to what was traced. */
export function applyWhatIfs(tracker: Tracker, patches: Patches, whatIfs: WhatIfs): () => string | null {
  const { recompute } = whatIfs;
  // A saver that the program has started is its own to stop.
  if (recompute !== undefined && !deferralOf(tracker.engine).saver) patches.onUndo(saveMemory({ recompute }).stop);
  if (whatIfs.precision === 'mixed') halveActivations(tracker);
  if (whatIfs.optimizer === null && whatIfs.accumulate === 1) return () => null;
  const wasUsed = changeUpdates(tracker, patches, whatIfs);
  return () =>
    wasUsed()
      ? null
      : "another optimizer and gradient accumulation need an update by one of TF.js's own optimizers, with TF.js not bundled, and none was traced";
}
