import type { Category } from '../categories.js';
import type { Site } from '../source-lines.js';

export interface BeforeAfter<Value = number> {
  before: Value;
  after: Value;
}

/** Tensors that were added, removed or changed. The fields that are not pairs describe the later side, if there is one. */
export interface DiffRow {
  name: string;
  category: Category;
  shape: readonly number[];
  change: 'added' | 'removed' | 'changed';
  /** Of all `count` tensors. 0 on the side that has none. */
  bytes: BeforeAfter;
  count: BeforeAfter;
  device: string;
  dtype: string | null;
  /** The tensor that is charged for its buffer, where that is shared. */
  owner: string | null;
  layer: string | null;
  /** Its file is relative to the run's folder. */
  site: Site | null;
  /** The category is a guess. */
  inferred: boolean;
  /** What a changed row was before. Null for an added or removed one. */
  was: { name: string; category: Category; shape: readonly number[]; dtype: string | null } | null;
}

/** Two snapshots, over all of their devices. */
export interface Comparison {
  /** The snapshots' labels. */
  from: string;
  to: string;
  step: BeforeAfter<number | null>;
  tensorBytes: BeforeAfter;
  /** Null where nothing was read. */
  allocatedBytes: BeforeAfter<number | null>;
  /** Allocated memory less the tensors. */
  gapBytes: BeforeAfter<number | null>;
  /** The gap by cause. A side is null where it cannot say. */
  gap: { cause: string; bytes: BeforeAfter<number | null> }[];
  categories: Record<Category, BeforeAfter>;
  devices: { device: string; tensorBytes: BeforeAfter }[];
  /** Largest change first. Their changes add up to that of `tensorBytes`. */
  rows: DiffRow[];
  /** A side has rounded sizes. No change within the rounding is reported. */
  rounded: boolean;
  /** The most that `tensorBytes` may grow, and whether it grew more. Null where no budget was set. */
  budget: { allowedBytes: number; broken: boolean } | null;
}

export interface Diff {
  /** What the user called the two inputs. They are the same for two snapshots of one run. */
  inputs: BeforeAfter<string>;
  comparisons: Comparison[];
  warnings: string[];
}
