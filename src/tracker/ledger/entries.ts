import type { Category } from '../../core/categories.js';
import type { Origin } from '../stacks/origins.js';
import { rankOf, type Tag } from './tags.js';

/** The op of every variable's entry. */
export const VARIABLE_OP = 'variable';

/** All that the ledger keeps of a tensor. */
export interface TensorNote {
  id: number;
  shape: readonly number[];
  dtype: string;
}

/** One block of real memory, which any number of tensors may share. */
export class TensorBuffer {
  bytes: number;
  device: string;
  /** Its values are in JavaScript or on the host, and so not in its device's allocator. */
  offDevice = false;
  /** It lies on the host, and a GPU holds a copy of it for as long as it lives. */
  hasCopyOnGpu = false;
  /** It was filled in JavaScript, and is large enough for TensorFlow to use it where it lies. */
  mayBeShared = false;
  /** TensorFlow does so. */
  isShared = false;
  /** It is no memory yet: its kernel has been put off by the memory saver, and the ledger knows nothing of it. */
  isWaiting = false;
  /** The id of the first tensor that had it. */
  firstId = -1;
  /** The sharer that is charged for it, and the category in the ledger's totals that holds the charge. */
  owner: Entry | null = null;
  category: Category = 'anonymous';
  /** The ends of its list of live sharers, which is in birth order. */
  first: Entry | null = null;
  last: Entry | null = null;
  /** Belongs to the savings watch. */
  use: unknown = null;

  constructor(bytes: number, device: string) {
    this.bytes = bytes;
    this.device = device;
  }

  link(entry: Entry): void {
    entry.previousSharer = this.last;
    if (this.last) this.last.nextSharer = entry;
    else this.first = entry;
    this.last = entry;
  }

  unlink(entry: Entry): void {
    const { previousSharer, nextSharer } = entry;
    if (previousSharer) previousSharer.nextSharer = nextSharer;
    else this.first = nextSharer;
    if (nextSharer) nextSharer.previousSharer = previousSharer;
    else this.last = previousSharer;
    entry.previousSharer = null;
    entry.nextSharer = null;
  }

  /** The oldest sharer of the highest rank. The search stops at `ceiling`, which no sharer is known to exceed. */
  bestSharer(ceiling: number): Entry | null {
    let best = this.first;
    for (let sharer = best; sharer && best && rankOf(best.tag) < ceiling; sharer = sharer.nextSharer) {
      if (rankOf(sharer.tag) > rankOf(best.tag)) best = sharer;
    }
    return best;
  }
}

/** The ledger's note of one tensor. It never refers to the tensor, so it keeps none alive. */
export class Entry {
  /** On the ledger's clock. `died` is 0 while it lives. */
  born = 0;
  died = 0;
  previous: Entry | null = null;
  next: Entry | null = null;
  previousSharer: Entry | null = null;
  nextSharer: Entry | null = null;
  /** The id of the kind that the capture counts it under, or 0 before it is counted. */
  kind = 0;
  /** A complex tensor of the cpu backend has two buffers, and so two entries. Each names the other. */
  imaginaryPart: Entry | null = null;
  partOf: Entry | null = null;
  /** What the leak watch knows of it. */
  trace: unknown = null;
  /** The tensor's, in TF.js. */
  id: number;
  readonly buffer: TensorBuffer;
  readonly shape: readonly number[];
  readonly dtype: string;
  op: string;
  tag: Tag;
  origin: Origin;

  constructor({ id, shape, dtype }: TensorNote, buffer: TensorBuffer, op: string, tag: Tag, origin: Origin) {
    this.id = id;
    this.buffer = buffer;
    this.shape = shape;
    this.dtype = dtype;
    this.op = op;
    this.tag = tag;
    this.origin = origin;
  }

  get isOfVariable(): boolean {
    return this.op === VARIABLE_OP;
  }
}
