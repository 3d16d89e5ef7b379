// What the page's script is given. Lists are columns and texts are numbered, to keep a long run's page small.
import type { Category, CategoryBytes, Role } from '../../src/core/categories.js';
import type { Phase, PointRecord } from '../../src/core/records.js';

/** A position in `texts`, where 0 is the empty text. */
export type TextId = number;

export type PageRow = [
  name: TextId,
  category: Category,
  role: Role,
  /** The line was carried over from a like call, for some of the row's tensors at least. */
  inferred: 0 | 1,
  shape: TextId,
  dtype: TextId,
  layer: TextId,
  site: TextId,
  device: TextId,
  owner: TextId,
];

/** A flat list of triples: a position in `rows`, a count, and their bytes. */
export type RowAmounts = number[];

export interface PagePoint {
  kind: PointRecord['kind'];
  step: number;
  timeMs: number;
  covers: number;
  peak: CategoryBytes;
  rest: CategoryBytes;
  highestAllocated: number | null;
  endAllocated: number | null;
  /** Since the point before. */
  changes: RowAmounts;
  /** On the highest sample within a step that ran out of memory. */
  failedStep?: number;
}

export type PageOp = [op: TextId, layer: TextId, phase: Phase, afterBytes: number, peakBytes: number];

export interface PageData {
  texts: string[];
  rows: PageRow[];
  /** Some small rows were folded into one for each category. */
  folded: boolean;
  snapshots: { label: string; moment: string; step: number | null; amounts: RowAmounts }[];
  /** The snapshot that the page opens on. */
  selected: number;
  timeline: PagePoint[];
  /** Some of the timeline's readings were carried over from earlier points. */
  readEarlier: boolean;
  limitBytes: number | null;
  anatomy: { step: number; ops: PageOp[]; isBeforeFailure: boolean } | null;
}
