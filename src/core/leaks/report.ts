import type { Site, Stack } from '../source-lines.js';
import type { Disposer } from './evidence.js';

export type LeakVerdict = 'leak' | 'suspect' | 'clean' | 'inconclusive';

/** Why memory was left behind. Each has its own fix. docs/leaks.md describes them. */
export type LeakCause =
  | 'dropped-result'
  | 'chain-intermediates'
  | 'unused-output'
  | 'partial-clean-up'
  | 'replaced'
  | 'async-code'
  | 'dataset-element'
  | 'gradients'
  | 'open-scope'
  | 'thrown-error'
  | 'variable'
  | 'optimizer'
  | 'model'
  | 'saved-model'
  | 'finalizer'
  | 'disposed-use'
  | 'kept'
  | 'collection'
  | 'growing-tensor'
  | 'tfjs-recompile'
  | 'tfjs-saved-optimizer'
  | 'tfjs-stateful-rnn'
  | 'tfjs-shared-layer'
  | 'tfjs-gradient-error'
  | 'tfjs-graph-error'
  | 'tfjs-prefetch'
  | 'tfjs-saved-model-error'
  | 'kernel-scratch'
  | 'op-attributes'
  | 'native-growth'
  | 'long-scope'
  | 'symbolic-apply'
  | 'pool-growth'
  | 'program-growth'
  | 'heap-growth';

/** What keeps a suspect from being called a leak. */
export type LeakDoubt =
  'few' | 'backlog' | 'in-use' | 'cut-short' | 'unchecked' | 'ended' | 'size' | 'outside-tensors' | 'new-shapes';

/** Like tensors within a finding. */
export interface LeakedTensors {
  /** As the program called it, so `predict` and not the last op of the model. */
  op: string;
  shape: readonly number[];
  dtype: string;
  count: number;
  /** Of all `count`. */
  bytes: number;
}

export interface LeakGrowth {
  /** `iteration` is one pass through the leaking line, for a program with no steps. */
  per: 'step' | 'iteration';
  tensors: number;
  bytes: number;
  /** Until the limit is reached at this rate, in the unit of `per`. Both are null where no limit is known. */
  left: number | null;
  limitBytes: number | null;
  /** The limit is the host's, and not that of the device's pool. */
  isHostLimit?: true;
}

export interface LeakEvidence {
  /** The tensors that were followed. The next three are counted among them. */
  sampled: number;
  /** Those that a garbage collection had the chance to take. */
  checked: number;
  /** Those that it took undisposed, so that nothing can ever dispose them. */
  lost: number;
  /** Those that nothing has read since the iteration that made them and the next. */
  neverReadAgain: number;
  /** Other tensors from the same calls that were disposed. */
  freed: number;
  /** The most that waited at once for a finalizer, where that was many. */
  backlog?: number;
  /** The separate occasions on which it grew. */
  occasions: number;
  /** For `gpu-pool`: the shader programs that the line's new shapes brought. */
  programs?: number;
}

export interface LeakFinding {
  verdict: 'leak' | 'suspect';
  /** Null for a leak. */
  doubt: LeakDoubt | null;
  kind: 'tensor' | 'native' | 'js-heap' | 'gpu-pool';
  cause: LeakCause;
  /** Those of other tensors from the same line, which need their fixes too. */
  otherCauses?: LeakCause[];
  /** All that is still undisposed from this cause, warm-up included. */
  tensors: number;
  bytes: number;
  /** `bytes` is a count of things times their usual size. */
  isEstimate: boolean;
  /** The innermost line of the user's own code. */
  site: Site | null;
  /** The innermost line in a dependency other than TF.js. */
  origin: Site | null;
  /** The line to change, where that is known and is not `site`. */
  causeSite: Site | null;
  stack: Stack;
  /** Where the tensors lie. Null for `native` and `js-heap`. */
  device: string | null;
  /** They are listed on that device, but lie in JavaScript or on the host. */
  isOnHost?: boolean;
  /** The largest few, by bytes. */
  rows: LeakedTensors[];
  growth: LeakGrowth | null;
  evidence: LeakEvidence;
}

/** A tensor or a layer was used after its disposal. A line that is not known is null. */
export interface DisposedUse {
  made: Site | null;
  /** The `dispose`, `tidy` or `endScope`, which `by` names. */
  disposed: Site | null;
  used: Site | null;
  count: number;
  by: Disposer | null;
  /** The function of TF.js that disposed it, where the program did not do so itself. */
  inside: string | null;
  /** Such as `float32[2, 3]` or `a layer`. */
  what: string | null;
}

export interface LeakReport {
  verdict: LeakVerdict;
  /** Leaks before suspects, and each by bytes. */
  findings: LeakFinding[];
  /** The most frequent first. */
  disposedUses: DisposedUse[];
  /** A rise of JavaScript's heap that no collection has shown to be garbage. It keeps the run from being clean. */
  uncheckedHeapBytes?: number;
  /** How often the run repeated itself: its steps, or the passes through its busiest call. */
  iterations: number;
  /** Sentences that qualify the verdict, such as why it is `inconclusive`. */
  notes: string[];
}
