// What the tracker finds out about memory that is held and not needed. docs/savings.md says how each kind is found.
import type { Site } from '../source-lines.js';
import { MIB } from '../units.js';

export const TENSOR_SAVINGS = ['save-memory', 'unused', 'pile-up'] as const;

/** Less than this is not worth a user's edit, nor the tracker's search. */
export const LEAST_SAVING_BYTES = 4 * MIB;

export interface Saving {
  kind: (typeof TENSOR_SAVINGS)[number] | 'allocator';
  bytes: number;
  /** What the tensors would then peak at. Null at a failure, whose run was never seen to its peak, and for `allocator`. */
  peakAfterBytes: number | null;
  site: Site | null;
  /** The tensors that it would free, where they were counted. */
  tensors: number | null;
  /** For `unused`: the line that read them last, where that is known. */
  lastRead: Site | null;
  /** For `unused`: each was a variable's value, until the variable was given another. */
  wasVariables?: true;
  /** For `allocator`: the GPU whose texture pool keeps the memory. It is absent for malloc. */
  device?: string;
}

/** A later one replaces it. Those of a failure and those of the peak are kept apart. */
export interface SavingsRecord {
  type: 'savings';
  atFailure: boolean;
  /** All tensors, at the peak or the failure. */
  tensorBytes: number;
  savings: Saving[];
}

/** The kernels that the memory saver would run together, over numbered buffers. Small buffers are left out. */
export interface KernelBatch {
  type: 'gradients' | 'update' | 'tidy';
  kernels: LoggedKernel[];
  /** By buffer. One that is older than the batch and outlives it counts as 0. */
  bytes: number[];
  outlives: boolean[];
  /** All other tensors. */
  baseBytes: number;
}

export interface LoggedKernel {
  /** The outermost op that it ran in. */
  op: string;
  inputs: number[];
  /** Null where its result is small. */
  output: number | null;
  /** For a convolution or a matrix product, whose cost goes by its shapes. */
  product: Product | null;
}

export interface Product {
  kernel: string;
  inputs: (readonly number[])[];
  output: readonly number[];
  transposeA: boolean;
}
