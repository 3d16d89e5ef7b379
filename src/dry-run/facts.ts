import type { TraceFacts } from '../core/plan/plan.js';
import type { Tracker } from '../tracker/tracker.js';
import type { PoolWatch } from './pool-watch.js';

/** Notes what a plan needs beyond the capture. The object that it returns is kept up to date. */
export function watchFacts(tracker: Tracker, pools: PoolWatch): TraceFacts {
  const facts: TraceFacts = {
    phasePeaks: { outside: 0, forward: 0, backward: 0, update: 0 },
    largestBytes: 0,
    updates: 0,
    isGpuPackage: false,
    pools: pools.uses,
  };
  const { activity } = tracker;
  let hasGradients = false;
  tracker.listen(pools);
  tracker.listen({
    backendStarted(backend) {
      facts.isGpuPackage ||= backend.isGPUPackage === true;
    },
    born(_entry, _tensor, addedBytes) {
      if (addedBytes === 0) return;
      facts.largestBytes = Math.max(facts.largestBytes, addedBytes);
      facts.phasePeaks[activity.phase] = Math.max(facts.phasePeaks[activity.phase], tracker.totals().bytes);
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
