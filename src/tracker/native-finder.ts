import { type BufferFinder, stringBytes } from './buffer-finders.js';
import { TensorBuffer } from './entries.js';
import { bytesPerElement, READS_INDICES, VIEW_RULES, type ViewRule } from './native-views.js';
import type { Stamps } from './stamps.js';
import type { NativeBackend, NativeOpAttr, Tensor, TensorInfo } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

/** A smaller array is always copied, and is too small to foresee a crash by. */
const SMALLEST_WATCHED_UPLOAD = 256;
const NO_INDICES: never[] = [];

/** The binding hides addresses, so views are told by the op that made them. */
export class NativeFinder implements BufferFinder {
  readonly device: string;
  readonly #backend: NativeBackend;
  readonly #tracker: Tracker;
  readonly #stamps: Stamps;
  readonly #usesGpu: boolean;
  /** An op's outputs are being born. A tensor that is born at another time holds values from JavaScript. */
  #isRunning = false;
  #rule: ViewRule | undefined;
  #attrs: NativeOpAttr[] = [];
  #inputs: TensorInfo[] | null = null;
  #indices: (ArrayLike<number> | null)[] = NO_INDICES;

  constructor(backend: NativeBackend, device: string, tracker: Tracker, stamps: Stamps) {
    this.device = device;
    this.#backend = backend;
    this.#tracker = tracker;
    this.#stamps = stamps;
    this.#usesGpu = backend.isUsingGpuDevice === true;
    const { patches } = tracker;
    patches.replace(backend, 'executeSingleOutput', (execute) => (op, attrs, inputs) => {
      this.#begin(op, attrs, inputs);
      try {
        return execute.call(backend, op, attrs, inputs);
      } finally {
        this.#end();
      }
    });
    patches.replace(backend, 'executeMultipleOutputs', (execute) => (op, attrs, inputs, outputs) => {
      this.#begin(op, attrs, inputs);
      try {
        return execute.call(backend, op, attrs, inputs, outputs);
      } finally {
        this.#end();
      }
    });
    patches.replace(backend, 'getInputTensorIds', (upload) => (inputs) => {
      for (const input of inputs) this.#beforeUse(input);
      return upload.call(backend, inputs);
    });
  }

  find(tensor: Tensor, isNew: boolean): TensorBuffer {
    const viewed = this.#viewedBuffer(tensor);
    if (viewed) return viewed;
    const { dtype, size } = tensor;
    const buffer = new TensorBuffer(
      dtype === 'string' ? this.#stringBytes(tensor) : size * bytesPerElement(dtype),
      this.device,
    );
    // Outside a kernel it may also be a SavedModel's output.
    const isSure = isNew && (this.#isRunning || this.#tracker.engine.state.kernelDepth > 0);
    buffer.offDevice = (isSure ? !this.#isRunning : this.#valuesOf(tensor) !== null) || this.#staysOnHost(dtype);
    return buffer;
  }

  #begin(op: string, attrs: NativeOpAttr[], inputs: TensorInfo[]): void {
    this.#isRunning = true;
    this.#rule = VIEW_RULES.get(op);
    if (!this.#rule) return;
    this.#attrs = attrs;
    this.#inputs = inputs;
    // They are read now, since running the op takes the values out of JavaScript.
    this.#indices = READS_INDICES.has(op) ? inputs.map((input) => this.#indicesOf(input)) : NO_INDICES;
  }

  #end(): void {
    this.#isRunning = false;
    this.#inputs = null;
  }

  #viewedBuffer(tensor: Tensor): TensorBuffer | undefined {
    const inputs = this.#inputs;
    const rule = this.#rule;
    const input = inputs?.[0];
    if (!rule || !input || tensor.size === 0) return undefined;
    const isView = rule(input, tensor, { inputs, attrs: this.#attrs, indices: this.#indices });
    return isView ? this.#bufferOf(input) : undefined;
  }

  /** An op's input is uploaded if it is still in JavaScript. */
  #beforeUse(input: TensorInfo): void {
    const buffer = this.#bufferOf(input);
    if (!buffer?.offDevice || this.#staysOnHost(input.dtype)) return;
    if (buffer.bytes >= SMALLEST_WATCHED_UPLOAD) {
      const values = this.#valuesOf(input);
      // An array that TensorFlow shares stays JavaScript's.
      if (!values || (ArrayBuffer.isView(values) && this.#tracker.failures.beforeUpload(values))) return;
    }
    this.#tracker.ledger.place(buffer, this.device, false);
  }

  #bufferOf(input: TensorInfo): TensorBuffer | undefined {
    return this.#tracker.births.bufferOf(input) ?? (input.dataId && this.#stamps.get(input.dataId));
  }

  #staysOnHost(dtype: string): boolean {
    return this.#usesGpu && (dtype === 'int32' || dtype === 'string');
  }

  #valuesOf({ dataId }: TensorInfo): ArrayBufferView | Uint8Array[] | null {
    return this.#backend.tensorMap.data.get(dataId)?.values ?? null;
  }

  #indicesOf(input: TensorInfo): ArrayLike<number> | null {
    return input.dtype === 'int32' ? (this.#valuesOf(input) as Int32Array | null) : null;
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
