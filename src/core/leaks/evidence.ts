// What the tracker sees of leaks. It writes facts as the run goes, and rules.ts draws the verdicts.

/** Where a run stood at one moment. The clock ticks at each birth and death of a tensor. */
export interface Progress {
  clock: number;
  steps: number;
  /** The most times that any one call has been repeated, or the steps if they are more. */
  iterations: number;
}

/** A moment at which a call's live tensors, or their size, reached a new high. */
export interface High extends Progress {
  value: number;
  /** The call's round: one pass through it that left a tensor alive. */
  round: number;
}

/** The new highs of one quantity. `middle` lies between a quarter and a half of the way through them. */
export interface Climb {
  highs: number;
  first: High;
  middle: High;
  last: High;
  /** The longest waits from one high to the next. */
  gapClock: number;
  gapIterations: number;
}

export const TRAITS = [
  'variable',
  'slot',
  'kept',
  'stranded',
  'recompiled',
  'shared-layer',
  'in-open-scope',
  'scopes-pile-up',
  'chained',
  'op-input',
  'async',
  'tfjs-scalar',
  'kept-by-layer',
  'awaited',
  'dataset',
  'abandoned',
  'finalized',
  'saved-model',
] as const;
export type Trait = (typeof TRAITS)[number];

/** What became of a random sample of a call's live tensors. */
export interface Sample {
  size: number;
  /** Those that a garbage collection has had the chance to take. */
  checked: number;
  /** Those that it took while the call was still at work. */
  lost: number;
  /** Those that were ever read, and those that were read after their own round and the next. */
  read: number;
  readLater: number;
  /** Those from the first half of the rounds, and those of them that were read in the second half of their lives. */
  old: number;
  oldInUse: number;
  /** Those that the program read once it was handed them, and those that it last read on its loop's next pass. */
  taken?: number;
  carried?: number;
  /** Those whose fellows were disposed: other outputs of the same call, or the tensors that it made just before or after. */
  leftOut?: number;
  passedOver?: number;
  /** Those that one op read, and read again two rounds or more after their own. */
  reread?: number;
  /** Those that were held for some rounds, and then lost. */
  lostLate?: number;
}

/** A backlog that holds this share of all that a call made is bounded by nothing but the length of the run. */
export const BACKLOG_SHARE = 1 / 3;

/** What is known of one call, reached one way, whose tensors outlive every `tidy`. */
export interface CallFacts {
  stack: number;
  /** Since the call last had no live tensor. Null where the count has levelled off, or is no more than it once was. */
  count: Climb | null;
  /** Of the largest tensor of each round. Null unless it keeps rising. */
  size: Climb | null;
  freed: number;
  /** The highs that came after some other line of the user's had run. */
  returns: number;
  /** The variables that the whole program made while the count climbed. */
  variablesMade: number;
  /** The rounds in which an old tensor was read. */
  reuseRounds: number;
  /** The reads of old tensors since the count last rose. It stops at a few. */
  usesSinceRise: number;
  /** Most of its tensors are in JavaScript or on the host, and take nothing from their device's pool. */
  isOnHost?: true;
  /** The most of its tensors that have waited for a finalizer, where that was many. */
  backlog?: number;
  /** For a call that loads SavedModels, which its counts are then of: what one load usually took. */
  modelBytes?: number;
  sample: Sample;
  traits: Trait[];
  /** The stack of the call that is to blame, where it is not the one that allocates. */
  causeStack: number | null;
}

export const BUILDUP_CAUSES = [
  'op-attributes',
  'long-scope',
  'symbolic-apply',
  'kernel-scratch',
  'tfjs-saved-model-error',
] as const;

/** Things other than tensors that TF.js is known to hold on to, as counted. */
export interface Buildup {
  cause: (typeof BUILDUP_CAUSES)[number];
  stack: number | null;
  count: number;
  /** Of all of them, where they have no usual size. */
  bytes?: number;
  /** The clock at the first and at the latest of them. */
  from: number;
  until: number;
}

/** The process's memory, in bytes. */
export interface MemorySample extends Progress {
  tensors: number;
  tensorBytes: number;
  /** JavaScript's objects and array buffers, less the profiler's own. Null unless a collection has just run. */
  heap: number | null;
  /** What is resident outside JavaScript's heap and buffers. */
  resident: number;
  /** What `malloc` has handed out, less JavaScript's share. Null where that was not read. */
  allocated: number | null;
  /** Where no collection was forced: JavaScript's old objects and buffers, garbage included. */
  uncollected?: number;
  /** What outlived the program's latest full collection, if one ran since the last sample while the heap rose. */
  survived?: number;
  /** The wasm backend's heap, less what the tensors may account for. */
  wasmHeap?: number;
  /** All the values that the program has read out of tensors, and the call that read the most since the last sample. */
  downloaded?: number;
  downloadStack?: number | null;
}

export const DISPOSERS = ['dispose', 'tidy', 'endScope'] as const;
export type Disposer = (typeof DISPOSERS)[number];

/** It replaces what was said before of the same three stacks. `by` is null where the disposal was not seen. */
export interface DisposedUseFacts {
  made: number | null;
  disposed: number | null;
  used: number | null;
  isMadeInferred: boolean;
  by: Disposer | null;
  /** Such as `float32[2, 3]` or `a layer`. */
  what: string | null;
  count: number;
}

/** A line that keeps bringing new shapes to a GPU. A pass is the GPU's work up to a read or the end of a step. */
export interface GrowingLine {
  stack: number | null;
  /** The passes in which it was the first to meet a new shape. */
  growths: number;
  /** The numbers of an even sample of those passes, from 0, and that of the latest. */
  marks: number[];
  last: number;
  /** The shader programs that those passes compiled, and what the sizes that they brought now hold in the free pool. */
  programs: number;
  freeBytes: number;
}

/** It replaces what was said of its device before. */
export interface PoolGrowth {
  device: string;
  passes: number;
  lines: GrowingLine[];
}

export type LeakRecord =
  /** Each call replaces what was said of it before. `cleared` names the stacks of those that no longer grow. */
  | ({ type: 'growth'; sources: CallFacts[]; cleared: number[] } & Progress)
  | ({ type: 'buildup' } & Buildup)
  | ({ type: 'disposed-use' } & DisposedUseFacts)
  | ({ type: 'pool' } & PoolGrowth)
  | ({ type: 'memory' } & MemorySample);
