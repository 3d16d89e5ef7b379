// The record is a graph of kernel calls and the buffers between them.
import { elementsOf } from '../../core/snapshot.js';
import type { DeferralWatcher, StandInId } from '../../tfjs/deferral.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import type { Attrs, Shape } from '../../tfjs/shapes/operand.js';
import type { Tensor } from '../../tfjs/types.js';
import type { Kernel, Values } from '../engine-types.js';

/** One buffer. Its reshapes and clones share it. */
export class Value {
  readonly shape: Shape;
  readonly dtype: string;
  readonly bytes: number;
  /** The call that makes it. Null for a leaf, which has its data already. */
  call: Call | null = null;
  /** The saver's own tensor on the data, while there is any. */
  real: Tensor | null = null;
  /** The program wants it while it has stand-ins, and the record while it has readers. */
  standIns: StandIn[] = [];
  readers = 0;
  /** Of a leaf: only the record keeps it alive. */
  isPinned = false;
  /** Of a leaf whose array the program can write to: what the array held when the readers were called. */
  snapshot: Values | null = null;
  /** Its ReLU, which can stand for it in the ReLU's gradient. */
  relu: Value | null = null;
  /** Its number in the run under way. */
  slot = -1;

  constructor(shape: Shape, dtype: string) {
    this.shape = shape;
    this.dtype = dtype;
    this.bytes = elementsOf(shape) * bytesPerElement(dtype);
  }

  get isWanted(): boolean {
    return this.readers > 0 || this.standIns.length > 0;
  }
}

/** The `dataId` that the program's tensors have until their value is computed. */
export class StandIn implements StandInId {
  readonly standsFor: Value;
  readonly shape: Shape;
  /** Counted as a backend counts them. */
  refs = 1;
  /** Disposed ones stay, since TF.js lets a tensor work for as long as any clone of it lives. */
  tensors: Tensor[] = [];
  settledAs: object | null = null;

  constructor(value: Value, shape: Shape) {
    this.standsFor = value;
    this.shape = shape;
  }
}

/** A kernel that was called, and has been put off. */
export interface Call {
  kernel: Kernel;
  attrs: Attrs;
  /** The inputs' names, or null for a kernel that takes a list. */
  names: string[] | null;
  inputs: Value[];
  /** Each input's shape as the kernel saw it, which a reshape may have changed. */
  shapes: Shape[];
  outputs: Value[];
  cost: number;
  /** Rises with each call, so it gives the program's order. */
  serial: number;
  /** It ran for a read, and stayed in the record so that its outputs need not be kept. */
  hasRun: boolean;
  /** Where it was called from, for an error that comes late. */
  trace: Error | null;
  /** A note from each. */
  watchers: readonly DeferralWatcher[];
  notes: unknown[];
}
