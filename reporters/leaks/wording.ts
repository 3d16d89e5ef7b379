import type { Pace } from '../../src/core/leaks/pace.js';
import type { LeakFinding, LeakGrowth, LeakReport } from '../../src/core/leaks/report.js';
import { printable } from '../../src/core/printable.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatChange, formatCount, formatDuration } from '../../src/core/units.js';

const COUNTED: Partial<Record<LeakFinding['cause'], string>> = {
  'op-attributes': 'different value',
  'long-scope': 'disposed tensor',
  'symbolic-apply': 'call',
};

export function describeVerdict({ verdict, findings, disposedUses }: LeakReport): string {
  const misuse = disposedUses.length === 0 ? '' : `, with ${formatCount(disposedUses.length, 'use')} after dispose`;
  if (verdict === 'clean' || verdict === 'inconclusive') return verdict + misuse;
  const counts = (['leak', 'suspect'] as const).flatMap((wanted) => {
    const count = findings.filter((finding) => finding.verdict === wanted).length;
    return count === 0 ? [] : [formatCount(count, wanted)];
  });
  return counts.join(' and ') + misuse;
}

export function describePlace({ site, origin, kind }: LeakFinding, cwd: string | undefined): string {
  const place = site ?? origin;
  if (place) return printable(formatSite(place, cwd));
  return kind === 'tensor' || kind === 'gpu-pool' ? 'line unknown' : 'whole process';
}

export function describeAmount({ kind, cause, tensors, bytes, isEstimate, evidence }: LeakFinding): string {
  if (kind === 'tensor') return `${formatCount(tensors, 'tensor')}, ${formatBytes(bytes)}`;
  if (cause === 'pool-growth') return `${formatBytes(bytes)} in the free pool`;
  if (cause === 'program-growth')
    return `${formatCount(evidence.programs ?? 0, 'shader program')}, about ${formatBytes(bytes)}`;
  return `${isEstimate ? 'about ' : ''}${formatBytes(bytes)} of ${kind === 'native' ? 'native memory' : 'JavaScript heap'}`;
}

export function describeRate({ per, tensors, bytes }: LeakGrowth): string {
  const count =
    tensors >= 10 || tensors === 1
      ? formatCount(Math.round(tensors), 'tensor')
      : `${Number(tensors.toPrecision(2))} tensors`;
  const size = bytes > 0 && bytes < 1 ? 'under 1 B' : formatChange(bytes);
  return `${size}${tensors === 0 ? '' : ` (${count})`} ${per === 'step' ? 'a step' : 'an iteration'}`;
}

export function describeHeadroom({ per, left, limitBytes, isHostLimit }: LeakGrowth): string | null {
  if (left === null) return null;
  const limit = `the ${isHostLimit ? "host's " : ''}limit of ${formatBytes(limitBytes)}`;
  return left === 0 ? `${limit} has been reached` : `about ${formatCount(left, per)} left until ${limit}`;
}

/** `+1.20 MiB a second, about 5 hours left at that rate`. */
export function describePace({ bytesPerSecond, secondsLeft }: Pace): string {
  const rate = bytesPerSecond >= 1 ? `${formatChange(bytesPerSecond)} a second` : 'under 1 B a second';
  return secondsLeft === null ? rate : `${rate}, about ${formatDuration(secondsLeft)} left at that rate`;
}

export function describeEvidence({ evidence, kind, cause, growth, tensors }: LeakFinding): string {
  const { sampled, checked, lost, neverReadAgain, freed, occasions } = evidence;
  const counted = COUNTED[cause];
  if (counted) return `${formatCount(occasions, counted)} counted. The size is that count times the usual size of one.`;
  if (cause === 'kernel-scratch')
    return `The backend holds ${formatCount(occasions, 'buffer')} more than the tensors have.`;
  if (cause === 'tfjs-saved-model-error')
    return `It failed ${formatCount(occasions, 'time')}. The size is that of the inputs.`;
  if (cause === 'saved-model') {
    return `${sampled} are still loaded, and ${sampled - neverReadAgain} of the older ones still run. The size is what loading them took.`;
  }
  if (kind === 'gpu-pool') {
    const programs = evidence.programs ? ` They also brought ${formatCount(evidence.programs, 'shader program')}.` : '';
    return `It met new shapes ${formatCount(occasions, 'time')}, and had not levelled off.${cause === 'pool-growth' ? programs : ''}`;
  }
  if (kind !== 'tensor')
    return `It rose by that much over the last ${formatCount(occasions, 'reading')}, without slowing.`;
  if (cause === 'growing-tensor') return `Its size reached a new high ${formatCount(occasions, 'time')}.`;
  const facts = evidence.backlog ? [`Up to ${formatCount(evidence.backlog, 'tensor')} waited at once.`] : [];
  const areWeights = cause === 'model' || cause === 'tfjs-shared-layer' || cause === 'optimizer';
  const loser = areWeights ? `Their ${cause === 'optimizer' ? 'optimizers' : 'layers'} were lost` : 'Lost';
  if (lost > 0) facts.push(`${loser} to the garbage collector undisposed: ${lost} of ${checked} checked.`);
  else if (checked > 0 && !areWeights && cause !== 'open-scope') facts.push('Something still refers to them.');
  const among = sampled < tensors ? `${sampled} followed` : String(sampled);
  if (neverReadAgain > 0) facts.push(`Never read again: ${neverReadAgain} of ${among}.`);
  if (freed > 0)
    facts.push(`${formatCount(freed, 'other')} from the same call ${freed === 1 ? 'was' : 'were'} disposed.`);
  facts.push(`Grew ${formatCount(occasions, 'time')}, ${growth ? 'and had not levelled off' : 'then stopped'}.`);
  return facts.join(' ');
}
