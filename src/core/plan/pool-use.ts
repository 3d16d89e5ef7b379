// What a dry run asked of a pool, block by block, and whether a pool of some size would have had each block.
import { BfcModel, type Chunk } from './bfc-model.js';

export interface PoolUse {
  /** The pool takes its memory in several regions, as on the CPU or with TF_FORCE_GPU_ALLOW_GROWTH. */
  grows: boolean;
  /** The tensors and the running kernel's scratch space, at their highest together. */
  peakBytes: number;
  /** The largest block that the steps took and freed, and so left a hole. */
  largestFreedBytes: number;
  /** The most scratch space of one kernel. */
  scratchBytes: number;
  /** In order. A block that is taken is its size, or WORKSPACE. One that is freed is `~N`, for the Nth that was taken. */
  blocks: number[];
}

/** Stands for cuDNN's workspace, whose size only a real card knows. */
export const WORKSPACE = 0;
/** Steps repeat, so more blocks than this would show little more. */
const MAX_LISTED = 200_000;
/** An orthogonal initializer alone takes this many, and would leave no room in the list for the steps. */
const MAX_LISTED_IN_SET_UP = 10_000;

interface Block {
  bytes: number;
  /** Its place among those that were taken. */
  number: number;
  /** Counts towards `largestFreedBytes`. */
  leavesHole: boolean;
}

/** Writes a PoolUse. */
export class PoolLog {
  readonly use: PoolUse;
  readonly #live = new Set<Block>();
  #bytes = 0;
  #taken = 0;

  constructor(grows: boolean) {
    this.use = { grows, peakBytes: 0, largestFreedBytes: 0, scratchBytes: 0, blocks: [] };
  }

  /** Returns a function that frees the block. */
  take(bytes: number): () => void {
    const { use } = this;
    const block = { bytes, number: this.#taken++, leavesHole: true };
    this.#live.add(block);
    this.#bytes += bytes;
    use.peakBytes = Math.max(use.peakBytes, this.#bytes);
    this.#list(bytes);
    return () => {
      this.#live.delete(block);
      this.#bytes -= bytes;
      if (block.leavesHole) use.largestFreedBytes = Math.max(use.largestFreedBytes, bytes);
      this.#list(~block.number);
    };
  }

  /** The first step begins. A dataset that was made before it is large, but is not what splits the pool in a step. */
  endSetUp(): void {
    this.use.largestFreedBytes = 0;
    for (const block of this.#live) block.leavesHole = false;
    if (this.use.blocks.length <= MAX_LISTED_IN_SET_UP) return;
    this.use.blocks = [];
    this.#taken = 0;
    for (const block of this.#live) {
      block.number = this.#taken++;
      this.#list(block.bytes);
    }
  }

  /** A kernel runs. Its results are taken again as they become tensors, and land in the same places. */
  runKernel(results: readonly number[], scratch: readonly number[]): void {
    if (scratch.length === 0) return;
    this.use.scratchBytes = Math.max(
      this.use.scratchBytes,
      scratch.reduce((sum, bytes) => sum + bytes),
    );
    for (const free of [...results, ...scratch].map((bytes) => this.take(bytes))) free();
  }

  #list(block: number): void {
    if (this.use.blocks.length < MAX_LISTED) this.use.blocks.push(block);
  }
}

/** Replays the blocks, each scaled so that together they peak at `peakBytes`. */
export function wouldRun(use: PoolUse, peakBytes: number, poolBytes: number, workspaceBytes: number): boolean {
  const pool = new BfcModel(poolBytes, use.grows);
  const scale = peakBytes / use.peakBytes;
  const chunks: Chunk[] = [];
  for (const block of use.blocks) {
    if (block < 0) {
      pool.free(chunks[~block] as Chunk);
      continue;
    }
    const chunk = pool.allocate(block === WORKSPACE ? workspaceBytes : block * scale);
    if (!chunk) return false;
    chunks.push(chunk);
  }
  return true;
}
