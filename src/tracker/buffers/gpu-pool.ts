import type { TensorBuffer } from '../ledger/entries.js';

/** A pool reuses a block only for a request of the very same shape and format. This stands for one of those. */
export interface BlockSize {
  freeBytes: number;
}

/**
 * What a block is used for. A kernel has it until a tensor is born on it. `earlier` was in use before tracking began.
 * The two free states tell what had it last.
 */
type Use = 'kernel' | 'tensor' | 'earlier' | 'freedByKernel' | 'freedByTensor';

export type FoundAs = Exclude<Use, 'tensor'>;

/** One texture or buffer. */
interface Block {
  bytes: number;
  size: BlockSize;
  use: Use;
  buffer: TensorBuffer | null;
}

export interface PoolObserver {
  /** The backend has taken a block. `newSize` is set where it had never had one of that size. */
  acquired(newSize: BlockSize | null): void;
  compiled(): void;
}

function isFree(use: Use): boolean {
  return use === 'freedByKernel' || use === 'freedByTensor';
}

/** Counts the textures or buffers that a GPU backend holds, from its own acquires and releases. */
export class GpuPool {
  observer: PoolObserver | null = null;
  programs = 0;
  readonly device: string;
  readonly #blocks = new WeakMap<object, Block>();
  readonly #sizes = new Map<string, BlockSize>();
  readonly #bytes: Record<Use, number> = { kernel: 0, tensor: 0, earlier: 0, freedByKernel: 0, freedByTensor: 0 };
  #allocated = 0;
  #peak = 0;
  #peakInUse = 0;
  /** What the blocks of tensors hold beyond the tensors' own bytes. */
  #padding = 0;

  constructor(device: string) {
    this.device = device;
  }

  /** Enters a block that the backend has just made, or that it had when it was found. */
  add(resource: object, sizeKey: string, bytes: number, use: FoundAs): void {
    const known = this.#sizes.get(sizeKey);
    const size = known ?? { freeBytes: 0 };
    const block: Block = { bytes, size, use, buffer: null };
    this.#sizes.set(sizeKey, size);
    this.#blocks.set(resource, block);
    this.#allocated += bytes;
    this.#peak = Math.max(this.#peak, this.#allocated);
    this.#count(block, 1);
    this.#noteUse();
    this.observer?.acquired(known ? null : size);
  }

  /** Takes a block out of the free pool. Says whether it is a known one. */
  reuse(resource: object): boolean {
    const block = this.#blocks.get(resource);
    if (!block) return false;
    this.#change(block, 'kernel', null);
    this.#noteUse();
    this.observer?.acquired(null);
    return true;
  }

  release(resource: object): void {
    const block = this.#blocks.get(resource);
    if (block) this.#change(block, block.use === 'kernel' ? 'freedByKernel' : 'freedByTensor', null);
  }

  destroy(resource: object): void {
    const block = this.#blocks.get(resource);
    if (!block) return;
    this.#count(block, -1);
    this.#allocated -= block.bytes;
    this.#blocks.delete(resource);
  }

  addProgram(): void {
    this.programs++;
    this.observer?.compiled();
  }

  /** Says that a block holds a tensor's values. */
  assign(resource: object, buffer: TensorBuffer): void {
    const block = this.#blocks.get(resource);
    if (block) this.#change(block, 'tensor', buffer);
  }

  bufferIn(resource: object): TensorBuffer | null {
    return this.#blocks.get(resource)?.buffer ?? null;
  }

  /** docs/gap.md describes these. */
  addGauges(reading: Record<string, number>): void {
    const { kernel, earlier, freedByKernel, freedByTensor } = this.#bytes;
    const { device } = this;
    reading[`${device}/allocated`] = this.#allocated;
    reading[`${device}/peak`] = this.#peak;
    reading[`${device}/peakInUse`] = this.#peakInUse;
    reading[`${device}/free`] = freedByKernel + freedByTensor;
    reading[`${device}/freedByKernels`] = freedByKernel;
    reading[`${device}/kernels`] = kernel;
    reading[`${device}/earlier`] = earlier;
    reading[`${device}/padding`] = this.#padding;
    reading[`${device}/programs`] = this.programs;
  }

  #noteUse(): void {
    const { kernel, tensor, earlier } = this.#bytes;
    this.#peakInUse = Math.max(this.#peakInUse, kernel + tensor + earlier);
  }

  #change(block: Block, use: Use, buffer: TensorBuffer | null): void {
    this.#count(block, -1);
    block.use = use;
    block.buffer = buffer;
    this.#count(block, 1);
  }

  #count({ bytes, size, use, buffer }: Block, sign: 1 | -1): void {
    this.#bytes[use] += sign * bytes;
    if (buffer) this.#padding += sign * (bytes - buffer.bytes);
    if (isFree(use)) size.freeBytes += sign * bytes;
  }
}
