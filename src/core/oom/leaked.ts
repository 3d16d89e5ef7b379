import type { LeakFinding, LeakReport } from '../leaks/report.js';
import type { TensorRow } from '../snapshot.js';
import type { Leaked } from './post-mortem.js';

/** A line that has freed many of its tensors, or whose one tensor is replaced by larger ones, is not piling them up. */
function pilesUp({ kind, verdict, doubt, evidence, tensors }: LeakFinding): boolean {
  return kind === 'tensor' && (verdict === 'leak' || (doubt !== 'size' && evidence.freed < tensors / 4));
}

/**
 * The leaked part of `rows`, the tensors at the failure. The findings are of the run's end, so they may hold more.
 * `risenBytes` is what the steps before the failure left behind, which shows a leak that killed the run too soon to be judged.
 */
export function leakedOf(leaks: LeakReport, rows: readonly TensorRow[], risenBytes: number): Leaked | null {
  const parts = leaks.findings.filter(pilesUp).map(({ bytes, site, verdict, growth, evidence }) => {
    const atLine = rows.filter((row) => row.site?.file === site?.file && row.site?.line === site?.line);
    const aliveBytes = atLine.reduce((sum, row) => sum + row.bytes, 0);
    const isOngoing = growth?.per === 'step' || evidence.lost > 0;
    return { bytes: Math.min(bytes, aliveBytes), site, isProven: verdict === 'leak', isOngoing };
  });
  const [largest] = parts.sort((a, b) => b.bytes - a.bytes);
  const bytes = parts.reduce((sum, part) => sum + part.bytes, 0);
  if (largest && bytes > 0 && bytes >= risenBytes / 2) return { ...largest, bytes };
  if (risenBytes <= 0) return null;
  const pile = rows.find(({ category, count }) => category === 'anonymous' && count > 1);
  return { bytes: risenBytes, site: pile?.site ?? null, isProven: false, isOngoing: true };
}
