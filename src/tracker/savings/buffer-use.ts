import type { Origin } from '../stacks/origins.js';
import type { KnownStack } from '../stacks/stack-table.js';

/** When a large buffer was made and last needed. Times count ops. */
export class BufferUse {
  readonly bytes: number;
  readonly origin: Origin;
  readonly bornAt: number;
  /** The most that the tensors had come to before it was made. */
  readonly earlierPeakBytes: number;
  /** The op that last read it, or else the one that made it: its time, its stack, and all tensors while it ran. */
  usedAt: number;
  usedBy: KnownStack | undefined;
  bytesAtUse = 0;
  /** Tells a loop's passes apart: one op, or one backward pass, may make many buffers. */
  pass: number;
  /** A variable had it, and has since been given another. */
  wasReplaced = false;
  isDead = false;
  /** The ops that have read it, and whether the last of them made a buffer at least as large. */
  reads = 0;
  wasConverted = false;
  /** The kernel log's own marks. */
  batch = -1;
  number = -1;
  isInput = false;

  constructor(bytes: number, origin: Origin, now: number, earlierPeakBytes: number) {
    this.bytes = bytes;
    this.origin = origin;
    this.bornAt = now;
    this.usedAt = now;
    this.pass = now;
    this.earlierPeakBytes = earlierPeakBytes;
  }

  get wasRead(): boolean {
    return this.reads > 0;
  }
}

/** The most that the tensors came to in some stretch, and when. */
export interface High {
  bytes: number;
  at: number;
}

/** What `high` would have been, had each of `uses` been freed after its last use. All of them outlived it. */
export function highWithout(uses: readonly BufferUse[], high: High): number {
  let [freedBytes, atHigh, atUses] = [0, high.bytes, 0];
  for (const { bytes, usedAt, bytesAtUse } of uses.toSorted((a, b) => a.usedAt - b.usedAt)) {
    atUses = Math.max(atUses, bytesAtUse - freedBytes);
    freedBytes += bytes;
    if (usedAt < high.at) atHigh -= bytes;
  }
  return Math.max(atHigh, atUses);
}

/** In their own order, and without those that have no key. */
export function groupedBy<Key>(
  uses: readonly BufferUse[],
  keyOf: (use: BufferUse) => Key | null,
): Map<Key, BufferUse[]> {
  const groups = new Map<Key, BufferUse[]>();
  for (const use of uses) {
    const key = keyOf(use);
    if (key !== null && !groups.get(key)?.push(use)) groups.set(key, [use]);
  }
  return groups;
}
