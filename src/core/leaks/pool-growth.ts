// A GPU backend keeps each texture, buffer and shader program for the next use of the same shape. With ever new
// shapes, they pile up though no tensor leaks.
import type { Stack } from '../source-lines.js';
import { MIB } from '../units.js';
import type { GrowingLine, PoolGrowth } from './evidence.js';
import type { LeakFinding } from './report.js';
import { originOf, siteOf } from './stacks.js';

/** An app may well have a few sizes of input, and a few warm-up passes. */
export const LEAST_POOL_GROWTHS = 8;
/** Steady growth has half of its passes in the later half of the time. Shapes drawn from a fixed set have ever fewer. */
const LEAST_LATE_SHARE = 0.3;
/** Growth has ended once it has paused for this many of its usual gaps. */
const ENDING_GAPS = 4;
/** Scalars and uniforms of new sizes come to less than this. */
const LEAST_FREE_BYTES = MIB / 4;
/** What one WebGL program added to Chromium's GPU process, on SwiftShader. */
const PROGRAM_BYTES = 0.26 * MIB;

function isStillGrowing({ growths, marks, last }: GrowingLine, passes: number): boolean {
  const [first = 0] = marks;
  const late = marks.filter((pass) => pass >= (first + passes) / 2).length;
  const usualGap = (last - first) / (growths - 1);
  return late >= LEAST_LATE_SHARE * marks.length && passes - last <= ENDING_GAPS * usualGap + 1;
}

/** `stackOf` gives the frames of a line. */
export function poolFindings(
  { device, passes, lines }: PoolGrowth,
  stackOf: (line: GrowingLine) => Stack,
): LeakFinding[] {
  return lines.flatMap((line): LeakFinding[] => {
    const { growths, marks, programs, freeBytes } = line;
    const isOfPool = freeBytes >= LEAST_FREE_BYTES;
    if (!isStillGrowing(line, passes) || (!isOfPool && programs < LEAST_POOL_GROWTHS)) return [];
    const stack = stackOf(line);
    const bytes = isOfPool ? freeBytes : Math.round(programs * PROGRAM_BYTES);
    const span = Math.max(1, passes - (marks[0] ?? 0));
    return [
      {
        verdict: 'suspect',
        doubt: 'new-shapes',
        kind: 'gpu-pool',
        cause: isOfPool ? 'pool-growth' : 'program-growth',
        tensors: 0,
        bytes,
        isEstimate: !isOfPool,
        site: siteOf(stack),
        origin: originOf(stack),
        causeSite: null,
        stack,
        device,
        rows: [],
        growth: { per: 'iteration', tensors: 0, bytes: bytes / span, left: null, limitBytes: null },
        evidence: { sampled: 0, checked: 0, lost: 0, neverReadAgain: 0, freed: 0, occasions: growths, programs },
      },
    ];
  });
}
