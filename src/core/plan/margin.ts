// What a pool must hold beyond the tensors. docs/plan.md says what the figures were calibrated on.
import { MOST_PADDING_BYTES } from './bfc-model.js';
import type { Needs, Trace } from './plan.js';
import { type PoolUse, WORKSPACE, wouldRun } from './pool-use.js';

/** These are shares of the pool. The least margin is also for steps that were not traced. */
const LEAST_MARGIN = 0.2;
const WORKSPACE_SHARE = 1 / 32;
/** The room for holes: a base, the workspace, and more for each large block, up to a ceiling. */
const HOLES = { base: 0.05, perLargestBlock: 1.5, most: 0.33 };
/** A replay fills the pool by these steps. Below the first it has never failed, and above the last nothing is promised. */
const REPLAY = { from: 0.5, step: 0.02, to: 0.91 };
/** A replay is not the real run to the byte, so the answer keeps this far below its first failure. */
const REPLAY_SLACK = 0.035;
/** A trace below this share of the pool is too unlike the answer to tell how the pool would split. */
const WORTH_A_REPLAY = 0.3;
/** Nor does a pool split for blocks that are all below this share of it. */
const SMALL_BLOCK = 0.01;

/** The share of the pool that the blocks can fill, in the order in which they come and go. */
function usableShare(use: PoolUse, poolBytes: number): number {
  const hasLargeBlock = use.blocks.some((bytes) => bytes >= SMALL_BLOCK * use.peakBytes);
  if (use.peakBytes < WORTH_A_REPLAY * poolBytes || !hasLargeBlock) return 1;
  for (let share = REPLAY.from; share <= REPLAY.to; share += REPLAY.step) {
    if (!wouldRun(use, share * poolBytes, poolBytes, WORKSPACE_SHARE * poolBytes)) return share - REPLAY_SLACK;
  }
  return 1;
}

/** `uses` has one for each pool that the answer must hold in. It is empty on a backend that has none. */
export function needsOf(uses: readonly PoolUse[], tensorBytes: number, poolBytes: number | null): Needs {
  const most = (of: (use: PoolUse) => number): number => Math.floor(Math.max(0, ...uses.map(of)));
  const kernelBytes = most((use) => use.peakBytes - tensorBytes);
  const pool = poolBytes ?? 0;
  const unusable = (use: PoolUse): number => (poolBytes === null ? 0 : (1 - usableShare(use, pool)) * pool);
  return {
    kernelBytes,
    largestFreedBytes: most((use) => use.largestFreedBytes),
    replayedHoleBytes: most((use) => use.peakBytes + unusable(use) - tensorBytes - kernelBytes),
    workspaceBytes: most((use) => (use.blocks.includes(WORKSPACE) ? WORKSPACE_SHARE * pool : 0)),
  };
}

export function marginOf(poolBytes: number, needs: Needs): number {
  const { kernelBytes, largestFreedBytes, replayedHoleBytes, workspaceBytes } = needs;
  const wanted = HOLES.base * poolBytes + workspaceBytes + HOLES.perLargestBlock * largestFreedBytes;
  const holes = Math.min(wanted, HOLES.most * poolBytes);
  const padding = Math.min(largestFreedBytes, MOST_PADDING_BYTES);
  return Math.floor(Math.max(LEAST_MARGIN * poolBytes, kernelBytes + Math.max(holes + padding, replayedHoleBytes)));
}

export function fitsIn(poolBytes: number, trace: Needs & Pick<Trace, 'peakBytes' | 'unseenBytes'>): boolean {
  return trace.peakBytes + trace.unseenBytes + marginOf(poolBytes, trace) <= poolBytes;
}
