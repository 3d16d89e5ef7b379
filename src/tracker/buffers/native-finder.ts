import { bytesPerElement, READS_SETTINGS, VIEW_RULES } from '../../tfjs/native-views.js';
import type { Engine, NativeBackend, NativeOpAttr, Tensor, TensorInfo } from '../../tfjs/types.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { DataIdMap } from './data-id-map.js';
import { type BufferFinder, stringBytes } from './finders.js';
import type { GpuPlacement } from './gpu-placement.js';

interface Parts {
  engine: Engine;
  ledger: Ledger;
  dataIds: DataIdMap;
  /** Only where the backend has a GPU. */
  placement: GpuPlacement | undefined;
  /** Called before TensorFlow is given an array. Says whether it will use the array where it lies, with no copy. */
  beforeUpload(values: ArrayBufferView): boolean;
}

/** A smaller array is always copied. */
const SMALLEST_WATCHED_UPLOAD = 256;
const NONE: never[] = [];

/** The binding hides addresses, so views are told by the op that made them. */
export class NativeFinder implements BufferFinder {
  readonly device: string;
  readonly uploadsLazily = true;
  /** The op whose outputs are being born. A tensor that is born while `inputs` is null holds values from JavaScript. */
  readonly running: { op: string; inputs: TensorInfo[] | null } = { op: '', inputs: null };
  readonly #backend: NativeBackend;
  readonly #parts: Parts;
  readonly #sharedArrays = new WeakSet<object>();
  /** Of the latest op whose rule reads them. */
  #attrs: NativeOpAttr[] = NONE;
  #indices: (ArrayLike<number> | null)[] = NONE;

  constructor(backend: NativeBackend, device: string, parts: Parts) {
    this.device = device;
    this.#backend = backend;
    this.#parts = parts;
  }

  find(tensor: Tensor, isNew: boolean): TensorBuffer {
    const viewed = this.viewedBy(tensor);
    const shared = viewed && this.#bufferOf(viewed);
    if (shared) return shared;
    const { dtype, size } = tensor;
    const buffer = new TensorBuffer(
      dtype === 'string' ? this.#stringBytes(tensor) : size * bytesPerElement(dtype),
      this.device,
    );
    const isOutput = this.running.inputs !== null;
    // Outside a kernel it may also be a SavedModel's output.
    const isSure = isNew && (isOutput || this.#parts.engine.state.kernelDepth > 0);
    const isInJavaScript = isSure ? !isOutput : this.#valuesOf(tensor.dataId) !== null;
    buffer.offDevice = isInJavaScript || (isOutput && isNew ? this.#isOpOnHost() : this.#isOnHost(tensor));
    buffer.mayBeShared = isInJavaScript && buffer.bytes >= SMALLEST_WATCHED_UPLOAD;
    return buffer;
  }

  viewedBy(tensor: Tensor): TensorInfo | null {
    const { op, inputs } = this.running;
    const input = inputs?.[0];
    const rule = input && VIEW_RULES.get(op);
    // An op on the host views the host's copy of an input that lies on the GPU, and the other way round.
    if (!rule || tensor.size === 0 || this.#isOnHost(input) !== this.#isOpOnHost()) return null;
    return rule(input, tensor, { inputs, attrs: this.#attrs, indices: this.#indices }) ? input : null;
  }

  mayViewDiffer(isFixed: (input: TensorInfo | undefined) => boolean): boolean {
    const { op, inputs } = this.running;
    return inputs !== null && VIEW_RULES.has(op) && (READS_SETTINGS.has(op) || !isFixed(inputs[0]));
  }

  isOffDevice(dataId: object, dtype: string): boolean {
    return this.#isOnHost({ dataId, dtype }) || this.#valuesOf(dataId) !== null || this.sharesArray(dataId);
  }

  sharesArray(dataId: object): boolean {
    return this.#sharedArrays.has(dataId);
  }

  /** Called before the running op runs, which takes its inputs' values out of JavaScript. Says whether its rule reads any. */
  noteSettings(attrs: NativeOpAttr[], inputs: TensorInfo[]): boolean {
    if (!READS_SETTINGS.has(this.running.op)) return false;
    this.#attrs = attrs;
    this.#indices = inputs.map((input) => this.#indicesOf(input));
    return true;
  }

  /**
   * TensorFlow is about to take an input, and to upload it if it is still in JavaScript. Says whether the outcome went by
   * the array's address, and so may differ in a step that is otherwise the same.
   */
  noteUse(input: TensorInfo): boolean {
    const buffer = this.#bufferOf(input);
    if (!buffer?.offDevice || buffer.isShared) return false;
    const { placement } = this.#parts;
    if (placement?.isOnHost(input)) {
      buffer.hasCopyOnGpu ||= placement.hasCopyOnGpu(input.dataId) && buffer.first === buffer.last;
      return false;
    }
    const isWatched = buffer.bytes >= SMALLEST_WATCHED_UPLOAD;
    if (isWatched) buffer.isShared = this.noteSharing(input);
    else this.#noteSmallCopy(input);
    const isCopied =
      !isWatched || placement !== undefined || (!buffer.isShared && this.#valuesOf(input.dataId) !== null);
    if (isCopied) this.#parts.ledger.place(buffer, this.device, false);
    return isWatched;
  }

  /** The part of `noteUse` that needs no ledger. An array that TensorFlow shares stays JavaScript's. */
  noteSharing({ dataId, dtype }: TensorInfo): boolean {
    const values = dataId && !this.#isOnHost({ dataId, dtype }) ? this.#valuesOf(dataId) : null;
    if (!ArrayBuffer.isView(values) || values.byteLength < SMALLEST_WATCHED_UPLOAD) return false;
    const isShared = this.#parts.beforeUpload(values);
    if (isShared) this.#sharedArrays.add(dataId);
    return isShared;
  }

  #noteSmallCopy({ dataId }: TensorInfo): void {
    const values = this.#valuesOf(dataId);
    if (ArrayBuffer.isView(values)) this.#parts.beforeUpload(values);
  }

  /** Some kernels pass the binding a bare number, which has no `dataId`. */
  #bufferOf({ dataId }: TensorInfo): TensorBuffer | undefined {
    return dataId && this.#parts.dataIds.get(dataId);
  }

  #isOnHost(tensor: Pick<TensorInfo, 'dataId' | 'dtype'>): boolean {
    return this.#parts.placement?.isOnHost(tensor) ?? false;
  }

  #isOpOnHost(): boolean {
    return this.#parts.placement?.isOpOnHost ?? false;
  }

  #valuesOf(dataId: object): ArrayBufferView | Uint8Array[] | null {
    return this.#backend.tensorMap.data.get(dataId)?.values ?? null;
  }

  #indicesOf(input: TensorInfo): ArrayLike<number> | null {
    return input.dtype === 'int32' ? (this.#valuesOf(input.dataId) as Int32Array | null) : null;
  }

  #stringBytes({ dataId }: Tensor): number {
    const handle = this.#backend.tensorMap.data.get(dataId);
    try {
      return stringBytes(handle && (handle.values ?? this.#backend.binding.tensorDataSync(handle.id)));
    } catch {
      // A resource handle passes for a string, and has no bytes to read.
      return 0;
    }
  }
}
