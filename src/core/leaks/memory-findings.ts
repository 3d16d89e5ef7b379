// Memory that grows while the tensors do not.
import type { Stack } from '../source-lines.js';
import { MIB } from '../units.js';
import type { Buildup, MemorySample, Progress } from './evidence.js';
import type { LeakCause, LeakFinding } from './report.js';
import { originOf, siteOf } from './stacks.js';

type MemoryArea = 'native' | 'js-heap';

/** The usual size of each, with TF.js 4.22 on Node 20. bench/leaks.bench.mjs measures them. */
const BUILDUPS: Record<Buildup['cause'], { kind: MemoryArea; bytesEach: number }> = {
  'op-attributes': { kind: 'native', bytesEach: 2100 },
  'long-scope': { kind: 'js-heap', bytesEach: 260 },
  'symbolic-apply': { kind: 'js-heap', bytesEach: 3150 },
  // These two come with their sizes.
  'kernel-scratch': { kind: 'native', bytesEach: 0 },
  'tfjs-saved-model-error': { kind: 'native', bytesEach: 0 },
};
/** A smaller rise is within what compiling and caching add to a clean program. Resident memory wanders the most. */
const LEAST_RISE = {
  heap: 3 * MIB,
  allocated: 4 * MIB,
  resident: 48 * MIB,
  uncollected: 48 * MIB,
  survived: 32 * MIB,
  wasmHeap: 32 * MIB,
};
/** For about this many iterations, resident memory also rises with freed blocks that `malloc` keeps. */
const RESIDENT_WARM_UP = 200;
/** A generous bound on what one live tensor costs outside its buffer, the profiler's note of it included. */
const BYTES_BESIDE_A_TENSOR = 2000;
/** Where the tensors account for more of a rise than this, the rest is too uncertain to report apart from them. */
const MAX_TENSOR_SHARE = 0.25;
/** A cache's rate falls towards 0 as it fills. Noise alone seldom takes one part of a leak below this share of its rate. */
const STEADY_RATE = 0.4;
/** A scope that is open for most of the run is one around the loop, and not one around a single piece of work. */
const LONG_SCOPE_SHARE = 0.6;
/** A kernel may keep a table for each shape, and those stop coming early. The checks are up to half of a run apart. */
const LASTING_SCRATCH_SHARE = 0.4;
/** Kept values take their own size in a typed array, and up to this many times as much in short arrays of numbers. */
const KEPT_VALUES = { least: 0.5, most: 32 };

type Sample = MemorySample & { downloadFrames: Stack };

interface Trend {
  bytes: number;
  per: 'step' | 'iteration';
  rate: number;
  occasions: number;
  first: Sample;
  last: Sample;
}

/** A rise through the latest samples that has not slowed, and that the tensors do not account for. */
function trendOf(all: readonly Sample[], gauge: keyof typeof LEAST_RISE): Trend | null {
  const read = all.filter((sample) => typeof sample[gauge] === 'number');
  const last = read.at(-1);
  if (!last || (gauge === 'resident' && last.iterations < RESIDENT_WARM_UP)) return null;
  // The first quarter of the run is warm-up. Four samples are the fewest that give three rates.
  const start = read.findLastIndex(({ iterations }) => iterations <= last.iterations / 4);
  const samples = read.slice(Math.max(0, Math.min(start, read.length - 4)));
  const [first] = samples;
  if (!first || samples.length < 4 || start === -1) return null;
  const rise = (from: MemorySample, to: MemorySample): number => (to[gauge] ?? 0) - (from[gauge] ?? 0);
  const rateOf = (from: MemorySample, to: MemorySample): number => rise(from, to) / (to.iterations - from.iterations);
  const bytes = rise(first, last);
  const ofTensors = last.tensorBytes - first.tensorBytes + (last.tensors - first.tensors) * BYTES_BESIDE_A_TENSOR;
  if (bytes < LEAST_RISE[gauge] || ofTensors > bytes * MAX_TENSOR_SHARE) return null;
  const rate = rateOf(first, last);
  // The rate is checked in three parts, since more would be lost in the noise. The last is short, to show a level end.
  // A wasm heap grows by a fifth at a time, and a collection comes up to a quarter before its sample. These need longer.
  const longAgo = samples.findLastIndex(({ iterations }) => iterations <= last.iterations / 1.4);
  const lateAt = gauge === 'wasmHeap' || gauge === 'survived' ? Math.max(2, longAgo) : samples.length - 2;
  const late = samples[lateAt] ?? first;
  const middle = samples[(lateAt + 1) >> 1] ?? first;
  const isSteady = Math.min(rateOf(first, middle), rateOf(middle, late), rateOf(late, last)) >= STEADY_RATE * rate;
  if (!isSteady) return null;
  const steps = last.steps - first.steps;
  const trend = { bytes, occasions: samples.length, first, last };
  return steps >= 3 ? { ...trend, per: 'step', rate: bytes / steps } : { ...trend, per: 'iteration', rate };
}

/**
 * V8 may let its heap grow fourfold between full collections, so garbage rises just as a leak does. This is the share of
 * such a rise that outlived the latest of them, or null where none came late enough to tell.
 */
function survivingShare(samples: readonly Sample[], { first, last, bytes }: Trend): number | null {
  const at = samples.findLastIndex(({ survived }) => survived !== undefined);
  const [before, after] = [samples[at - 1], samples[at]];
  if (!before || !after) return null;
  const risen = (bytes * (before.iterations - first.iterations)) / (last.iterations - first.iterations);
  return risen < LEAST_RISE.survived ? null : ((after.survived ?? 0) - (first.uncollected ?? 0)) / risen;
}

function heapTrendOf(samples: readonly Sample[]): Trend | null {
  const collected = trendOf(samples, 'heap') ?? trendOf(samples, 'survived');
  const rise = collected ? null : trendOf(samples, 'uncollected');
  return rise && (survivingShare(samples, rise) ?? 0) > 0.5 ? rise : collected;
}

/** Whether the values that were read out of tensors meanwhile would come to the rise, if they were kept. */
function fitsDownloads({ first, last, bytes }: Trend): boolean {
  const downloaded = (last.downloaded ?? 0) - (first.downloaded ?? 0);
  return bytes >= KEPT_VALUES.least * downloaded && bytes <= KEPT_VALUES.most * downloaded;
}

/** A rise that kept values would explain, and that no collection has put to the test. */
export function uncheckedHeapBytes(samples: readonly Sample[]): number {
  const rise = trendOf(samples, 'uncollected');
  return rise && fitsDownloads(rise) && survivingShare(samples, rise) === null ? rise.bytes : 0;
}

function findingOf(kind: MemoryArea, cause: LeakCause, stack: Stack, trend: Trend | null): LeakFinding {
  return {
    verdict: 'suspect',
    doubt: 'outside-tensors',
    kind,
    cause,
    tensors: 0,
    bytes: trend?.bytes ?? 0,
    isEstimate: false,
    site: siteOf(stack),
    origin: originOf(stack),
    causeSite: null,
    stack,
    device: null,
    rows: [],
    growth: trend && { per: trend.per, tensors: 0, bytes: trend.rate, left: null, limitBytes: null },
    evidence: { sampled: 0, checked: 0, lost: 0, neverReadAgain: 0, freed: 0, occasions: trend?.occasions ?? 0 },
  };
}

export interface MemoryEvidence {
  samples: readonly Sample[];
  buildups: readonly (Buildup & { frames: Stack })[];
}

function hasLasted({ cause, from, until }: Buildup, { clock }: Progress): boolean {
  if (cause === 'kernel-scratch') return until >= LASTING_SCRATCH_SHARE * clock;
  return cause !== 'long-scope' || until - from >= LONG_SCOPE_SHARE * clock;
}

/** `models` are the findings of SavedModels. */
export function memoryFindings(
  { samples, buildups }: MemoryEvidence,
  run: Progress,
  models: readonly LeakFinding[],
): LeakFinding[] {
  const canUseAllocator = samples.some(({ allocated }) => allocated !== null);
  const trends: Record<MemoryArea, Trend | null> = {
    'js-heap': heapTrendOf(samples),
    native: trendOf(samples, 'wasmHeap') ?? trendOf(samples, canUseAllocator ? 'allocated' : 'resident'),
  };
  const findings = buildups
    .filter((buildup) => hasLasted(buildup, run))
    .map(({ cause, count, bytes, frames }): LeakFinding => {
      const { kind, bytesEach } = BUILDUPS[cause];
      const finding = findingOf(kind, cause, frames, trends[kind]);
      // A scope frees its objects when it ends, so it is only a suspect. The other buildups are never freed.
      const verdict = cause === 'long-scope' ? {} : ({ verdict: 'leak', doubt: null } as const);
      const evidence = { ...finding.evidence, occasions: count };
      return { ...finding, ...verdict, bytes: bytes ?? count * bytesEach, isEstimate: true, evidence };
    });
  for (const kind of ['js-heap', 'native'] as const) {
    const trend = trends[kind];
    const explained = findings.reduce((bytes, finding) => bytes + finding.bytes, 0);
    // The buildups' sizes are estimates, so a rise of up to twice as much is taken to be theirs.
    if (!trend || trend.bytes <= 2 * explained) continue;
    if (kind === 'js-heap') {
      const read = samples.findLast(({ downloadFrames }) => downloadFrames.length > 0);
      findings.push(findingOf(kind, 'heap-growth', read && fitsDownloads(trend) ? read.downloadFrames : [], trend));
    } else if (models.length === 0) {
      // A SavedModel takes more at its first run than at its load, so its size sets no bound on a rise.
      findings.push(findingOf(kind, 'native-growth', [], trend));
    }
  }
  return findings;
}
