import type { LeakFinding } from '../leaks/report.js';
import { bytesOf, type DeviceSnapshot, tensorsOf } from '../snapshot.js';
import type { Leaked } from './post-mortem.js';
import { SLOTS_PER_WEIGHT } from './step-history.js';

/** A line that has freed many of its tensors, or whose one tensor is replaced by larger ones, is not piling them up. */
function pilesUp({ kind, verdict, doubt, evidence, tensors }: LeakFinding): boolean {
  return kind === 'tensor' && (verdict === 'leak' || (doubt !== 'size' && evidence.freed < tensors / 4));
}

/**
 * The leaked part of the tensors on `devices`. The findings are of the run's end, so they may hold more.
 * `risenBytes` is what the last steps left behind: it shows a leak that ended the run too soon to be judged.
 */
export function leakedOf(
  findings: readonly LeakFinding[],
  devices: readonly DeviceSnapshot[],
  risenBytes: number,
): Leaked | null {
  const all = tensorsOf({ devices });
  const bytesIn = (category: string): number => bytesOf(all.filter((row) => row.category === category));
  const slotBytes = bytesOf(all.filter(({ role }) => role === 'slot'));
  // An optimizer for each weight makes its slots one after another, which looks like growth.
  const hasDueSlots = slotBytes <= SLOTS_PER_WEIGHT * bytesIn('parameter');
  const rows = hasDueSlots ? all.filter(({ category }) => category !== 'optimizer') : all;
  if (rows.length === 0) return null;
  // On the cpu backend the garbage collector frees what the program has lost, so a leak may hold less than its size.
  const heldBytes = devices.reduce((sum, { allocatedBytes }) => sum + (allocatedBytes ?? Infinity), 0);
  const parts = findings.filter(pilesUp).map(({ bytes, site, verdict, growth, evidence }) => {
    const atLine = rows.filter((row) => row.site?.file === site?.file && row.site?.line === site?.line);
    const isOngoing = growth?.per === 'step' || evidence.lost > 0;
    return { bytes: Math.min(bytes, bytesOf(atLine)), site, isProven: verdict === 'leak', isOngoing };
  });
  const [largest] = parts.sort((a, b) => b.bytes - a.bytes);
  const bytes = bytesOf(parts);
  if (largest && bytes > 0 && bytes >= risenBytes / 2) return { ...largest, bytes: Math.min(bytes, heldBytes) };
  if (risenBytes <= 0) return null;
  const pile = rows.find(({ category, count }) => category === 'anonymous' && count > 1);
  return { bytes: Math.min(risenBytes, heldBytes), site: pile?.site ?? null, isProven: false, isOngoing: true };
}
