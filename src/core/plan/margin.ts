// What a pool must hold beyond the tensors. docs/plan.md says what the figures were calibrated on.
import { MIB } from '../units.js';
import type { Trace } from './plan.js';

export type Needs = Pick<Trace, 'largestBytes' | 'scratchBytes'>;

const POOL_SHARE = 0.2;
/** From this size on, the margin is a fixed share of the peak. */
const LARGE_POOL = 8192 * MIB;

export function wantedMargin(poolBytes: number, { largestBytes, scratchBytes }: Needs): number {
  return Math.floor(Math.max(POOL_SHARE * poolBytes, 0.15 * poolBytes + largestBytes / 2 + scratchBytes));
}

export function marginOf(poolBytes: number, needs: Needs): number {
  return poolBytes >= LARGE_POOL ? Math.floor(POOL_SHARE * poolBytes) : wantedMargin(poolBytes, needs);
}

export function fitsIn(poolBytes: number, trace: Needs & Pick<Trace, 'peakBytes' | 'unseenBytes'>): boolean {
  return trace.peakBytes + trace.unseenBytes + marginOf(poolBytes, trace) <= poolBytes;
}
