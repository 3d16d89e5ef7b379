// The facts that a profiled process appends to its capture. formats/capture-format.ts says how they are spelled.

import type { Category, CategoryBytes, Role } from './categories.js';
import type { LeakRecord } from './leaks/evidence.js';
import type { DeviceInfo, Reading } from './reading.js';
import type { SavingsRecord } from './savings/evidence.js';
import type { Frame, Site } from './source-lines.js';

/** Of the capture, of memprofile.txt and of the JSON outputs. */
export const FORMAT_VERSION = 1;

export const PAGE_CONTEXTS = ['page', 'frame', 'worker'] as const;

/** Where in a browser a capture was made. */
export interface PageInfo {
  browser: string;
  context: (typeof PAGE_CONTEXTS)[number];
}

export interface RunInfo {
  /** Shared by every process of one run, and safe in a file name. */
  runId: string;
  /** ISO 8601. */
  startedAt: string;
  /** The script and its arguments. */
  command: string[];
  cwd: string;
  pid: number;
  /** 0 for the main thread. */
  threadId: number;
  nodeVersion: string;
  /** A dry run: the tensors had shapes and no data. */
  planned: boolean;
  /** For a run in a browser. `command` then holds the address of the page, frame or worker. */
  page?: PageInfo;
}

/** What like tensors have in common. The live set is a count for each kind. */
export interface KindFields {
  name: string;
  category: Category;
  role: Role;
  shape: readonly number[];
  dtype: string;
  device: string;
  /** Of one tensor. */
  bytes: number;
  owner: string | null;
  op: string;
  layer: string | null;
  /** For a pass's tensor that was made on another line: that of its forward op, or the one that added its layer. */
  forwardSite?: Site;
  /** The stack was carried over from a like call. */
  inferred: boolean;
}

export const PHASES = ['outside', 'forward', 'backward', 'update'] as const;
export type Phase = (typeof PHASES)[number];

export const STEP_TYPES = ['train', 'predict', 'manual'] as const;
export type StepType = (typeof STEP_TYPES)[number];

export interface PhaseEnd {
  tensorBytes: number;
  reading: Reading;
}

/** The end of a step, or a sample: a moment along the way where no step has ended for a while. */
export interface PointRecord {
  type: 'point';
  kind: StepType | 'sample';
  /** Since tracking began. */
  timeMs: number;
  /** The tensors at their highest in this step, or since the point before this sample. */
  peak: CategoryBytes;
  reading: Reading;
  forward: PhaseEnd | null;
  backward: PhaseEnd | null;
}

/** Kind ids and the change in each one's count, alternating. */
export type Changes = number[];

export interface SnapshotRecord {
  type: 'snapshot';
  /** A later snapshot with the same label replaces this one. */
  label: string;
  step: number | null;
  /** From the live set as it stands to the snapshot's, which may lie in the past. The live set stays as it is. */
  offset: Changes;
  reading: Reading;
}

/** One op of a step, with the ops inside it. In a very long step it stands for several in a row. */
export interface AnatomyOp {
  op: string;
  layer: string | null;
  phase: Phase;
  /** All tensors, when the op had ended. */
  afterBytes: number;
  /** All tensors, at their highest while it ran. */
  peakBytes: number;
}

/** The largest step, op by op. */
export interface Anatomy {
  step: number;
  ops: AnatomyOp[];
}

/** What one line of the user's code did over the whole run so far. */
export interface LineTotals {
  file: string;
  line: number;
  /** New buffers, and their bytes, however soon they were freed. */
  buffers: number;
  allocatedBytes: number;
  /** All tensors, at their highest while this line ran. */
  peakBytes: number;
}

export interface RunEnd {
  exitCode: number | null;
  signal: string | null;
  /** The message of an uncaught error. */
  error: string | null;
}

/** The largest tensor that a kernel read or made. */
export interface Extent {
  elements: number;
  shape: readonly number[];
}

export const FAILURE_SOURCES = ['native', 'array', 'wasm', 'upload', 'gpu-limit', 'gpu-lost', 'gpu-full'] as const;

/** An allocation failed. The snapshot `oom` comes just before this record. */
export interface FailureRecord {
  type: 'oom';
  /**
   * `native`: TensorFlow threw. `array`: JavaScript could not make a typed array. `wasm`: the wasm heap gave no memory.
   * `upload`: an array is about to be copied and cannot fit, so it counts only if the process goes no further.
   * `gpu-limit`: a texture or buffer is larger than WebGL or WebGPU allows. `gpu-lost`: the context or device was lost.
   * `gpu-full`: WebGPU reported that it was out of memory.
   */
  source: (typeof FAILURE_SOURCES)[number];
  /** For `gpu-limit`: the largest buffer, or the texture's sides and the longest that one may be. */
  limitBytes?: number;
  texture?: { width: number; height: number; longest: number };
  device: string | null;
  requestedBytes: number | null;
  requestedShape: readonly number[] | null;
  /** The error gave no size, so the request was worked out from the kernel's inputs. */
  requestInferred: boolean;
  /** The request was for cuDNN's workspace, and not for a tensor. */
  isWorkspace?: true;
  /** What the kernel had taken by then, and freed as it failed. From the allocator's peak, where that was read. */
  scratchBytes?: number;
  op: string | null;
  layer: string | null;
  phase: Phase;
  site: Site | null;
  /** The error was seen only after its scopes had freed their tensors. */
  unwound: boolean;
  /** Where earlier steps ran the same kernel at the same place: the most that they gave it, and what it had now. */
  growth: { before: Extent; now: Extent } | null;
}

/** What the launcher found out after the process had died. */
export interface DeathRecord {
  type: 'death';
  /** The V8 heap, where Node itself reported that it was full. */
  fullHeap: { usedBytes: number; limitBytes: number } | null;
  /** The host's gauges. */
  reading: Reading;
}

/** `oom-again` is a failure that came too soon after others to be described. */
export type OomRecord = FailureRecord | DeathRecord | { type: 'oom-again' };

/** What the memory saver has done so far. Work is its own estimate of the kernels' time, in about nanoseconds. */
export interface SaverTotals {
  /** The share of extra work that it may spend. */
  recompute: number;
  /** An estimate of the tensors' peak without it, from the stand-ins that the program held. */
  unsavedPeakBytes: number;
  /** The kernels that it put off and then ran, and the runs of them after their first. */
  kernels: number;
  repeatedKernels: number;
  work: number;
  repeatedWork: number;
  planningMs: number;
}

export type CaptureRecord =
  | ({ type: 'run' } & RunInfo)
  | ({ type: 'device' } & DeviceInfo)
  | { type: 'stack'; id: number; frames: readonly Frame[] }
  | ({ type: 'kind'; id: number; stack: number | null } & KindFields)
  /** No later record names these kinds, so a reader can drop them. */
  | { type: 'forget'; kinds: number[] }
  | { type: 'changes'; changes: Changes }
  | PointRecord
  /** Points that were left out here to thin a long capture. None was higher than one that stayed near it. */
  | { type: 'skip'; steps: number; samples: number }
  | SnapshotRecord
  | ({ type: 'anatomy' } & Anatomy)
  | { type: 'lines'; lines: LineTotals[] }
  | ({ type: 'saver' } & SaverTotals)
  | { type: 'warning'; message: string }
  | OomRecord
  | LeakRecord
  | SavingsRecord
  | ({ type: 'end' } & RunEnd);
