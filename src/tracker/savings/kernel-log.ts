import type { KernelBatch, LoggedKernel, Product } from '../../core/savings/evidence.js';
import type { BufferUse } from './buffer-use.js';

/** A longer `tidy` is cut, as the saver cuts it. */
const MOST_KERNELS = 250_000;
/** Of each type of batch, this many are kept. */
const KEPT_BATCHES = 3;
/** A kept batch gives way to one of the same length that is this much higher. */
const GROWTH = 1.02;

export interface KeptBatch extends KernelBatch {
  /** All tensors, at their highest while it ran. */
  peakBytes: number;
  /** The same under the saver, once that has been planned. */
  savedPeakBytes?: number;
}

/** Notes which large buffers each kernel reads and makes, and keeps the few batches in which the tensors were highest. */
export class KernelLog {
  readonly kept: KeptBatch[] = [];
  #serial = 0;
  #kernels: LoggedKernel[] = [];
  #buffers: BufferUse[] = [];
  /** Of the kernel that is running. */
  readonly #inputs: BufferUse[] = [];
  #bornFrom = 0;
  #firstOfOp = 0;
  #peakBytes = 0;

  get isFull(): boolean {
    return this.#kernels.length >= MOST_KERNELS;
  }

  read(use: BufferUse): void {
    if (use.isInput) return;
    use.isInput = true;
    this.#inputs.push(use);
  }

  /** A reshape or a clone needs no values. */
  viewed(use: BufferUse): void {
    if (this.#inputs.at(-1) !== use) return;
    this.#inputs.pop();
    use.isInput = false;
  }

  made(use: BufferUse, op: string): void {
    this.#add(op, this.#numberOf(use));
  }

  /** One that is filled in JavaScript cannot be put off, so it is there from the batch's start. */
  filled(use: BufferUse): void {
    this.#numberOf(use);
  }

  /** A fused kernel's product comes before its other parts. */
  noteProduct(product: Product, op: string): void {
    if (this.#kernels.length === this.#firstOfOp) this.#add(op, null);
    const kernel = this.#kernels[this.#firstOfOp];
    if (kernel) kernel.product ??= product;
  }

  opEnded(op: string, peakBytes: number): void {
    if (this.#inputs.length > 0) this.#add(op, null);
    this.#firstOfOp = this.#kernels.length;
    if (peakBytes > this.#peakBytes) this.#peakBytes = peakBytes;
  }

  /** Ends the batch under way, with `bytes` of tensors alive, and begins another. */
  cut(type: KernelBatch['type'], bytes: number, now: number): void {
    if (this.#kernels.length > 0) this.#offer(type, bytes);
    this.#bornFrom = now;
    this.#peakBytes = 0;
    if (this.#buffers.length === 0 && this.#kernels.length === 0) return;
    this.#serial++;
    this.#kernels = [];
    this.#buffers = [];
    this.#firstOfOp = 0;
  }

  #add(op: string, output: number | null): void {
    const inputs: number[] = [];
    for (let use = this.#inputs.pop(); use; use = this.#inputs.pop()) {
      use.isInput = false;
      inputs.push(this.#numberOf(use));
    }
    // A gradient may take thousands of small slices of one tensor, and those are alike to the planner.
    const last = this.#kernels.at(-1);
    if (output === null && last?.output === null && inputs.length === 1 && last.inputs[0] === inputs[0]) return;
    this.#kernels.push({ op, inputs, output, product: null });
  }

  #numberOf(use: BufferUse): number {
    if (use.batch !== this.#serial) {
      use.batch = this.#serial;
      use.number = this.#buffers.push(use) - 1;
    }
    return use.number;
  }

  #offer(type: KernelBatch['type'], endBytes: number): void {
    const [kernels, peakBytes] = [this.#kernels, this.#peakBytes];
    const ofType = this.kept.filter((batch) => batch.type === type);
    const lowest =
      ofType.length < KEPT_BATCHES ? undefined : ofType.reduce((a, b) => (b.peakBytes < a.peakBytes ? b : a));
    const rival = ofType.find((batch) => batch.kernels.length === kernels.length) ?? lowest;
    if (rival && peakBytes <= GROWTH * rival.peakBytes) return;
    const outlives = this.#buffers.map(({ isDead }) => !isDead);
    const bytes = this.#buffers.map((use) => (use.isDead || use.bornAt >= this.#bornFrom ? use.bytes : 0));
    const baseBytes = bytes.reduce((rest, size, at) => rest - (outlives[at] ? size : 0), endBytes);
    if (rival) this.kept.splice(this.kept.indexOf(rival), 1);
    this.kept.push({ type, kernels, bytes, outlives, baseBytes, peakBytes });
  }
}
