import type { FailureRecord } from '../records.js';
import type { Site } from '../source-lines.js';

/** What a request ran into. `array` is the longest typed array that V8 makes, and `gpu` is WebGL's or WebGPU's. */
export type LimitType = 'pool' | 'wasm' | 'address' | 'cgroup' | 'machine' | 'heap' | 'array' | 'gpu';

/** How memory stood against the limit that was met. */
export interface Room {
  limitKind: LimitType;
  inUseBytes: number | null;
  limitBytes: number | null;
  freeBytes: number | null;
  /** The largest block that could have been had. */
  largestFreeBytes: number | null;
  /** What other processes held, at the least. */
  othersBytes: number | null;
}

export interface Leaked {
  bytes: number;
  /** Of the largest part. */
  site: Site | null;
  /** False for tensors that piled up, where the run cannot show that they would never have been freed. */
  isProven: boolean;
  /** It grew from step to step, or the program had lost hold of it. Otherwise it may be data that was set up once. */
  isOngoing: boolean;
}

/** The evidence for a cause. */
export interface PostMortem extends Pick<Room, 'limitKind' | 'freeBytes' | 'othersBytes'> {
  /** Null where the process was ended from outside an op: by V8, or by the kernel. */
  failure: Omit<FailureRecord, 'type' | 'site' | 'requestedBytes'> | null;
  step: number | null;
  /** How many allocations failed. The last is described. */
  failures: number;
  /** An earlier one failed in a backward pass, which strands that pass's tensors. */
  hasStranded: boolean;
  leaked: Leaked | null;
  /** Where the step's tensors had outgrown those of every earlier step. */
  stepGrowth: { beforeBytes: number; nowBytes: number } | null;
}

export interface OutOfMemory {
  cause: (typeof OOM_CAUSES)[number];
  requestedBytes: number | null;
  inUseBytes: number | null;
  limitBytes: number | null;
  largestFreeBytes: number | null;
  site: Site | null;
  /** Only a capture has it. */
  details?: PostMortem;
}

export const OOM_CAUSES = [
  'leak',
  'larger-input',
  'fragmentation',
  'other-process',
  'host-limit',
  'too-large',
  'unknown',
] as const;
