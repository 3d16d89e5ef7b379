import { type Category, totalOf } from '../categories.js';
import { InputError } from '../input-error.js';
import { addCount } from '../live-set.js';
import { type Profile, snapshotLabelled } from '../profile.js';
import { PHASES } from '../records.js';
import { categoriesOf, formatShape, tensorsOf } from '../snapshot.js';
import { needsOf } from './margin.js';
import type { Setting, Share, Target, Trace, TraceFacts } from './plan.js';

const MAX_SHARES = 5;
const OUTSIDE_LAYERS: Record<Category, string> = {
  parameter: '(weights outside layers)',
  optimizer: "(the update's temporaries, and the optimizer's scalars)",
  activation: '(the loss, and other ops outside layers)',
  gradient: '(the loss, and other ops outside layers)',
  anonymous: '(the input pipeline, and other data)',
};

function largest(shares: Iterable<[string, number]>): Share[] {
  return Array.from(shares, ([name, bytes]) => ({ name, bytes }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MAX_SHARES);
}

/** What the profile of one dry run comes to. */
export function traceOf({ batch, size }: Setting, profile: Profile, allFacts: TraceFacts, target: Target): Trace {
  const { isGpuPackage, pools, ...facts } = allFacts;
  const peak = snapshotLabelled(profile, 'peak');
  if (!peak) throw new InputError('the dry run made no tensor');
  const layers = new Map<string, number>();
  const tensors = new Map<string, number>();
  const holders = new Map<string, number>();
  for (const { name, shape, layer, category, bytes, count } of tensorsOf(peak)) {
    addCount(holders, layer ?? OUTSIDE_LAYERS[category], bytes);
    if (layer !== null) addCount(layers, layer, bytes);
    if (bytes > 0) tensors.set(`${name} ${formatShape(shape)}`, bytes / count);
  }
  const categories = categoriesOf(peak);
  const backend = profile.recording?.devices.at(-1)?.backend ?? 'unknown';
  const hasPool = backend === 'tensorflow';
  const device = hasPool && (isGpuPackage || target.cardBytes !== null) ? 'gpu' : 'cpu';
  // A plan for a card must also hold where it is rehearsed, on the CPU.
  const uses = hasPool ? [...new Set([pools[device], pools.cpu])] : [];
  return {
    batch,
    size,
    ...facts,
    ...needsOf(uses, totalOf(categories), target.memoryBytes),
    peakBytes: totalOf(categories),
    categories,
    phase: PHASES.reduce((best, phase) => (facts.phasePeaks[phase] > facts.phasePeaks[best] ? phase : best)),
    layers: largest(layers),
    tensors: largest(tensors),
    holders: largest(holders),
    scratchBytes: pools[device].scratchBytes,
    backend,
    device,
    ceiling: null,
    samples: null,
    unseenBytes: 0,
    warnings: profile.warnings,
    folder: null,
  };
}
