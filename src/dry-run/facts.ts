import type { TraceFacts } from '../core/plan/plan.js';
import { elementsOf } from '../core/snapshot.js';
import { MIB } from '../core/units.js';
import type { KernelCall } from '../tfjs/types.js';
import type { Tracker } from '../tracker/tracker.js';

const FLOAT_BYTES = 4;
/** The working set that TensorFlow's CPU kernels aim at, whatever the batch. */
const WORKING_SET_BYTES = 30 * MIB;

/** For a convolution's gradients, they unroll the patches of enough samples to fill that set, and at least one's. */
function scratchOf({ kernelName = '', inputs: { dy, filter }, attrs }: KernelCall): number {
  if (!dy || !/^Conv[23]DBackprop/.test(kernelName)) return 0;
  const window = filter?.shape ?? (attrs?.filterShape as number[] | undefined) ?? [];
  const positions = dy.size / (dy.shape[0] || 1) / (window.at(-1) ?? 1);
  const patches = positions * elementsOf(window.slice(0, -1));
  const perSample = FLOAT_BYTES * (patches + positions * (window.at(-1) ?? 1) + elementsOf(window));
  return Math.ceil(WORKING_SET_BYTES / perSample) * patches * FLOAT_BYTES;
}

/** Notes what a plan needs beyond the capture. The object that it returns is kept up to date. */
export function watchFacts(tracker: Tracker): TraceFacts {
  const facts: TraceFacts = {
    phasePeaks: { outside: 0, forward: 0, backward: 0, update: 0 },
    largestBytes: 0,
    scratchBytes: 0,
    updates: 0,
  };
  const { activity } = tracker;
  let hasGradients = false;
  tracker.listen({
    born(_entry, _tensor, addedBytes) {
      if (addedBytes === 0) return;
      facts.largestBytes = Math.max(facts.largestBytes, addedBytes);
      facts.phasePeaks[activity.phase] = Math.max(facts.phasePeaks[activity.phase], tracker.totals().bytes);
    },
    kernelEnded(call) {
      if (activity.phase !== 'outside') facts.scratchBytes = Math.max(facts.scratchBytes, scratchOf(call));
    },
    passBeginning(trains) {
      hasGradients ||= trains;
    },
    stepEnded() {
      if (hasGradients) facts.updates++;
      hasGradients = false;
    },
  });
  return facts;
}
