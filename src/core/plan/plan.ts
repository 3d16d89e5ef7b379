// The data model of a plan. docs/plan.md describes the fields that reach the JSON.
import type { CategoryBytes } from '../categories.js';
import type { Phase } from '../records.js';
import type { PoolUse } from './pool-use.js';

export const OPTIMIZERS = ['sgd', 'momentum', 'adagrad', 'adadelta', 'adam', 'adamax', 'rmsprop'] as const;
export type OptimizerName = (typeof OPTIMIZERS)[number];

export interface WhatIfs {
  /** Takes the place of the program's own. */
  optimizer: OptimizerName | null;
  /** The batches whose gradients are summed for one update. */
  accumulate: number;
  precision: 'full' | 'mixed';
  /** The memory saver is on, and may spend this share of extra work. */
  recompute?: number;
}

/** What a dry run notes beyond its capture. */
export interface TraceFacts {
  /** The tensors at their highest in each phase. */
  phasePeaks: Record<Phase, number>;
  /** The largest single buffer. */
  largestBytes: number;
  /** The training steps that were traced. */
  updates: number;
  /** The program runs on tfjs-node-gpu. */
  isGpuPackage: boolean;
  /** What it would ask of a card's pool, and of the one that `run --memory-limit` sets up on the CPU. */
  pools: Record<Device, PoolUse>;
}

export type Device = 'gpu' | 'cpu';

/** The memory that a plan is for. */
export interface Target {
  /** The allocator's pool. Null where none was given. */
  memoryBytes: number | null;
  /** The card that the pool was worked out from. */
  cardBytes: number | null;
}

/** What a pool must hold beyond the tensors follows from these. */
export interface Needs {
  /** How far kernels' scratch space, such as a convolution's layout copies, raises the peak. */
  kernelBytes: number;
  largestFreedBytes: number;
  /** The part of the pool that a replay of the allocator could not use. */
  replayedHoleBytes: number;
  /** The allowance for cuDNN's workspace. 0 where it runs no convolution. */
  workspaceBytes: number;
}

export interface ScriptNotes {
  facts: TraceFacts;
  /** The first call of `fit`. */
  fit: { batch: number; samples: number } | null;
  /** The script was stopped at `model.save`. */
  wasSaving: boolean;
  /** It went on past a `model.save` that came before any training. */
  skippedSave: boolean;
  warnings: string[];
  /** The message for an op that has no shape rule, and for a what-if that found nothing to change. */
  missingRule: string | null;
  unapplied: string | null;
}

/** The values of the placeholders. Null for one that is not used. */
export interface Setting {
  batch: number | null;
  size: number | null;
}

/** One dry run to make. */
export interface TraceOrder extends Setting {
  /** With the memory saver, though the plan is without it. */
  withSaver?: true;
}

export interface Share {
  name: string;
  bytes: number;
}

/** One traced setting. */
export interface Trace extends Setting, Needs, Omit<TraceFacts, 'isGpuPackage' | 'pools'> {
  /** Tensors alone. */
  peakBytes: number;
  categories: CategoryBytes;
  phase: Phase;
  /** The layers that hold the most at the peak, and the largest tensors there. */
  layers: Share[];
  tensors: Share[];
  /** As `layers`, with what lies outside every layer, such as the loss and the input pipeline. */
  holders: Share[];
  /** The most scratch space that one kernel is expected to take. */
  scratchBytes: number;
  backend: string;
  device: Device;
  /** Why a search ended at this setting, where that was not the memory. */
  ceiling: Ceiling | null;
  /** The samples that `fit` trains on, where they are fewer than the batch. */
  samples: number | null;
  /** The optimizer's state, where the trace ended before any pass was made with it. */
  unseenBytes: number;
  warnings: string[];
  /** Holds the capture, where it was kept. */
  folder: string | null;
}

/** `data`: a larger setting changes nothing. `program`: it fails at the next. `search`: no larger one is tried. */
export type Ceiling = 'data' | 'program' | 'search';

export interface PlanPoint extends Omit<Trace, 'warnings' | 'backend' | 'device'> {
  /** All that the pool keeps beyond the tensors, `kernelBytes` included. Both are null where no memory was given. */
  marginBytes: number | null;
  fits: boolean | null;
}

/** A setting that does not fit, traced again with the memory saver. */
export interface SaverPoint extends Setting {
  peakBytes: number;
  fits: boolean;
}

/** The answer for one value of the second placeholder. */
export interface SizePlan {
  size: number | null;
  largestBatch: number | null;
  /** The line through two traced batches, near the answer. Null where only one was traced. */
  split: { fixedBytes: number; perSampleBytes: number; batches: [number, number] } | null;
}

export interface Plan extends Target {
  device: Device;
  /** The largest batch that fits at every size. Null if none does, or if no memory was given. */
  largestBatch: number | null;
  /** Where the size was searched for. */
  largestSize: number | null;
  /** What was searched for. With null, the answer is the largest of the listed settings that fits. */
  searched: keyof Setting | null;
  /** The peak at the answer, or else at the smallest setting that does not fit, or else at the largest setting. */
  peakBytes: number;
  points: PlanPoint[];
  sizes: SizePlan[];
  withSaver: SaverPoint[];
  whatIfs: WhatIfs;
  /** The figures are not those of anything that TF.js can run. */
  estimate: boolean;
  backend: string;
  warnings: string[];
}
