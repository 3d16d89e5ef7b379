import { totalOf } from '../categories.js';
import { InputError } from '../input-error.js';
import { addCount } from '../live-set.js';
import { type Profile, snapshotLabelled } from '../profile.js';
import { PHASES } from '../records.js';
import { categoriesOf, formatShape } from '../snapshot.js';
import type { Setting, Share, Trace, TraceFacts } from './plan.js';

const MAX_SHARES = 5;

function largest(shares: Iterable<[string, number]>): Share[] {
  return Array.from(shares, ([name, bytes]) => ({ name, bytes }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MAX_SHARES);
}

/** What the profile of one dry run comes to. */
export function traceOf(setting: Setting, profile: Profile, facts: TraceFacts): Trace {
  const peak = snapshotLabelled(profile, 'peak');
  if (!peak) throw new InputError('the dry run made no tensor');
  const layers = new Map<string, number>();
  const tensors = new Map<string, number>();
  for (const { name, shape, layer, bytes, count } of peak.devices.flatMap((device) => device.tensors)) {
    if (layer !== null) addCount(layers, layer, bytes);
    if (bytes > 0) tensors.set(`${name} ${formatShape(shape)}`, bytes / count);
  }
  const categories = categoriesOf(peak);
  return {
    ...setting,
    ...facts,
    peakBytes: totalOf(categories),
    categories,
    phase: PHASES.reduce((best, phase) => (facts.phasePeaks[phase] > facts.phasePeaks[best] ? phase : best)),
    layers: largest(layers),
    tensors: largest(tensors),
    backend: profile.recording?.devices.at(-1)?.backend ?? 'unknown',
    samples: null,
    unseenBytes: 0,
    warnings: profile.warnings,
    folder: null,
  };
}
