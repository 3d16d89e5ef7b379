import type { TraceFacts } from '../core/plan/plan.js';
import { elementsOf } from '../core/snapshot.js';
import type { KernelCall } from '../tracker/tfjs-types.js';
import type { Tracker } from '../tracker/tracker.js';

const FLOAT_BYTES = 4;

/** To find a convolution's gradients, TensorFlow's CPU kernels unroll one sample's patches into a matrix. */
function scratchOf({ kernelName = '', inputs: { dy, filter }, attrs }: KernelCall): number {
  if (!dy || !/^Conv[23]DBackprop/.test(kernelName)) return 0;
  const window = filter?.shape ?? (attrs?.filterShape as number[] | undefined) ?? [];
  const positions = dy.size / (dy.shape[0] || 1) / (window.at(-1) ?? 1);
  return positions * elementsOf(window.slice(0, -1)) * FLOAT_BYTES;
}

/** Notes what a plan needs beyond the capture. The object that it returns is kept up to date. */
export function watchFacts(tracker: Tracker): TraceFacts {
  const { patches, engine, births, ledger, steps, recorder } = tracker;
  const facts: TraceFacts = {
    phasePeaks: { outside: 0, forward: 0, backward: 0, update: 0 },
    largestBytes: 0,
    scratchBytes: 0,
    updates: 0,
  };
  patches.replace(births, 'born', (born) => (tensor) => {
    const before = ledger.bytes;
    born.call(births, tensor);
    if (ledger.bytes <= before) return;
    facts.largestBytes = Math.max(facts.largestBytes, ledger.bytes - before);
    facts.phasePeaks[steps.phase] = Math.max(facts.phasePeaks[steps.phase], ledger.bytes);
  });
  patches.replace(engine, 'runKernelFunc', (run) => (call) => {
    if (steps.phase !== 'outside') facts.scratchBytes = Math.max(facts.scratchBytes, scratchOf(call));
    return run.call(engine, call);
  });
  let hasGradients = false;
  patches.around(steps, 'beginGradients', () => {
    return () => {
      hasGradients = true;
    };
  });
  patches.around(recorder, 'endStep', () => {
    if (hasGradients) facts.updates++;
    hasGradients = false;
    return undefined;
  });
  return facts;
}
