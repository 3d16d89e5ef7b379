// The data model of a plan. docs/plan.md describes the fields that reach the JSON.
import type { CategoryBytes } from '../categories.js';
import type { Phase } from '../records.js';

export const OPTIMIZERS = ['sgd', 'momentum', 'adagrad', 'adadelta', 'adam', 'adamax', 'rmsprop'] as const;
export type OptimizerName = (typeof OPTIMIZERS)[number];

export interface WhatIfs {
  /** Takes the place of the program's own. */
  optimizer: OptimizerName | null;
  /** The batches whose gradients are summed for one update. */
  accumulate: number;
  precision: 'full' | 'mixed';
}

/** What a dry run notes beyond its capture. */
export interface TraceFacts {
  /** The tensors at their highest in each phase. */
  phasePeaks: Record<Phase, number>;
  /** The largest single buffer. */
  largestBytes: number;
  /** The most scratch space that one kernel is expected to take. */
  scratchBytes: number;
  /** The training steps that were traced. */
  updates: number;
}

export interface ScriptNotes {
  facts: TraceFacts;
  /** The first call of `fit`. */
  fit: { batch: number; samples: number } | null;
  /** The script was stopped at `model.save`. */
  wasSaving: boolean;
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

export interface Share {
  name: string;
  bytes: number;
}

/** One traced setting. */
export interface Trace extends Setting, TraceFacts {
  /** Tensors alone. */
  peakBytes: number;
  categories: CategoryBytes;
  phase: Phase;
  /** The layers that hold the most at the peak, and the largest tensors there. */
  layers: Share[];
  tensors: Share[];
  backend: string;
  /** The samples that `fit` trains on, where they are fewer than the batch. */
  samples: number | null;
  /** The optimizer's state, where the trace ended before any pass was made with it. */
  unseenBytes: number;
  warnings: string[];
  /** Holds the capture, where it was kept. */
  folder: string | null;
}

export interface PlanPoint extends Omit<Trace, 'warnings' | 'backend'> {
  /** Both are null where no memory was given. */
  marginBytes: number | null;
  fits: boolean | null;
}

/** The answer for one value of the second placeholder. */
export interface SizePlan {
  size: number | null;
  largestBatch: number | null;
  /** The line through two traced batches, near the answer. Null where only one was traced. */
  split: { fixedBytes: number; perSampleBytes: number; batches: [number, number] } | null;
}

export interface Plan {
  memoryBytes: number | null;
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
  whatIfs: WhatIfs;
  /** The figures are not those of anything that TF.js can run. */
  estimate: boolean;
  backend: string;
  warnings: string[];
}
