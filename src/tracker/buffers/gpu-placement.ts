import type { GpuCopies } from '../../core/probe.js';
import { elementsOf } from '../../core/snapshot.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import { readsOnGpu, worksOnHost } from '../../tfjs/placement.js';
import type { NativeBackend, NativeOpAttr, TensorInfo } from '../../tfjs/types.js';

/** A shorter list of integers is taken for a shape or axes, which a GPU's kernel reads on the host. */
const LONGEST_SHAPE = 16;

/**
 * Where each of TensorFlow's handles lies, where it has a GPU. A handle that a kernel needs elsewhere keeps the copy
 * until it is deleted. This goes by TF.js's calls alone, so it is up to date even while the ledger is not.
 */
export class GpuPlacement implements GpuCopies {
  ofHostBytes = 0;
  uploadedBytes = 0;
  /** The running op leaves its results on the host. */
  isOpOnHost = false;
  readonly #backend: NativeBackend;
  /** By `dataId`. Without an entry, int32 and strings are on the host, and all else is on the GPU. */
  readonly #isOnHost = new WeakMap<object, boolean>();
  readonly #copied = new WeakMap<object, number>();
  readonly #uploaded = new WeakMap<object, number>();

  constructor(backend: NativeBackend) {
    this.#backend = backend;
  }

  isOnHost({ dataId, dtype }: Pick<TensorInfo, 'dataId' | 'dtype'>): boolean {
    return this.#isOnHost.get(dataId) ?? (dtype === 'int32' || dtype === 'string');
  }

  hasCopyOnGpu(dataId: object): boolean {
    return this.#copied.has(dataId);
  }

  beforeOp(op: string, attrs: NativeOpAttr[], inputs: TensorInfo[]): void {
    this.isOpOnHost = worksOnHost({ op, attrs, inputs }, this.#backend.binding.TF_Version ?? '');
    if (this.isOpOnHost && !readsOnGpu(op)) return;
    for (const input of inputs) {
      const { dataId, dtype, shape } = input;
      if (!dataId || !this.isOnHost(input) || this.#copied.has(dataId)) continue;
      // Every later op and view takes the GPU's copy, so that is where the tensor now lies.
      if (dtype !== 'int32' && dtype !== 'string') this.#isOnHost.delete(dataId);
      if (dtype !== 'int32' || elementsOf(shape) <= LONGEST_SHAPE) continue;
      this.#copied.set(dataId, bytesOf(input));
      this.ofHostBytes += bytesOf(input);
    }
  }

  noteResult(result: TensorInfo): void {
    if (this.isOnHost(result) !== this.isOpOnHost) this.#isOnHost.set(result.dataId, this.isOpOnHost);
  }

  beforeUpload(input: TensorInfo): void {
    if (!input.dataId || this.isOnHost(input) || !this.#backend.tensorMap.data.get(input.dataId)?.values) return;
    this.#uploaded.set(input.dataId, bytesOf(input));
    this.uploadedBytes += bytesOf(input);
  }

  noteDeleted(dataId: object): void {
    this.ofHostBytes -= this.#copied.get(dataId) ?? 0;
    this.uploadedBytes -= this.#uploaded.get(dataId) ?? 0;
    this.#copied.delete(dataId);
    this.#uploaded.delete(dataId);
  }
}

function bytesOf({ shape, dtype }: TensorInfo): number {
  return elementsOf(shape) * bytesPerElement(dtype);
}
