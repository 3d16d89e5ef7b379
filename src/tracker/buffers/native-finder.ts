import { bytesPerElement, READS_SETTINGS, VIEW_RULES } from '../../tfjs/native-views.js';
import {
  isTensor,
  isVariable,
  type NativeBackend,
  type NativeOpAttr,
  type Tensor,
  type TensorInfo,
} from '../../tfjs/types.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Kind } from '../repeats/feed.js';
import { uninlined } from '../repeats/uninlined.js';
import type { Tracker } from '../tracker.js';
import { type BufferFinder, stringBytes } from './finders.js';

/** A smaller array is always copied, and is too small to foresee a crash by. */
const SMALLEST_WATCHED_UPLOAD = 256;
const NONE: never[] = [];

/** The binding hides addresses, so views are told by the op that made them. */
export class NativeFinder implements BufferFinder {
  readonly device: string;
  readonly #backend: NativeBackend;
  readonly #tracker: Tracker;
  readonly #usesGpu: boolean;
  readonly #sharedArrays = new WeakSet<object>();
  /** The op whose outputs are being born. A tensor that is born at another time holds values from JavaScript. */
  readonly #running: { op: string; inputs: TensorInfo[] | null } = { op: '', inputs: null };
  /** Of the latest op whose rule reads them. */
  #attrs: NativeOpAttr[] = NONE;
  #indices: (ArrayLike<number> | null)[] = NONE;

  constructor(backend: NativeBackend, device: string, tracker: Tracker, started: Kind<[]>) {
    this.device = device;
    this.#backend = backend;
    this.#tracker = tracker;
    this.#usesGpu = backend.isUsingGpuDevice === true;
    const { patches, cursor } = tracker;
    const running = this.#running;
    const begin = uninlined((attrs: NativeOpAttr[], inputs: TensorInfo[]) => this.#begin(started, attrs, inputs));
    patches.replace(backend, 'executeSingleOutput', (execute) => (op, attrs, inputs) => {
      running.op = op;
      running.inputs = inputs;
      if (!cursor.passes(started, op)) begin(attrs, inputs);
      try {
        return execute.call(backend, op, attrs, inputs);
      } finally {
        running.inputs = null;
      }
    });
    patches.replace(backend, 'executeMultipleOutputs', (execute) => (op, attrs, inputs, outputs) => {
      running.op = op;
      running.inputs = inputs;
      if (!cursor.passes(started, op)) begin(attrs, inputs);
      try {
        return execute.call(backend, op, attrs, inputs, outputs);
      } finally {
        running.inputs = null;
      }
    });
    patches.replace(backend, 'getInputTensorIds', (upload) => (inputs) => {
      // A SavedModel or a summary writer is taking them.
      if (running.inputs === null) this.#beforeOtherUse(inputs);
      return upload.call(backend, inputs);
    });
  }

  get needsCare(): boolean {
    const { op, inputs } = this.#running;
    if (!inputs || !VIEW_RULES.has(op)) return false;
    // An old input may be another in the next step.
    const [input] = inputs;
    const isFixed = isTensor(input) && (input.id > this.#tracker.cursor.earlierBase || isVariable(input));
    return READS_SETTINGS.has(op) || !isFixed;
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
    const isOutput = this.#running.inputs !== null;
    // Outside a kernel it may also be a SavedModel's output.
    const isSure = isNew && (isOutput || this.#tracker.engine.state.kernelDepth > 0);
    const isInJavaScript = isSure ? !isOutput : this.#valuesOf(tensor.dataId) !== null;
    buffer.offDevice = isInJavaScript || this.#staysOnHost(dtype);
    buffer.mayBeShared = isInJavaScript && buffer.bytes >= SMALLEST_WATCHED_UPLOAD;
    return buffer;
  }

  viewedBy(tensor: Tensor): TensorInfo | null {
    const { op, inputs } = this.#running;
    const input = inputs?.[0];
    const rule = input && VIEW_RULES.get(op);
    if (!rule || tensor.size === 0) return null;
    return rule(input, tensor, { inputs, attrs: this.#attrs, indices: this.#indices }) ? input : null;
  }

  isOffDevice(dataId: object, dtype: string): boolean {
    return this.#staysOnHost(dtype) || this.#valuesOf(dataId) !== null || this.sharesArray(dataId);
  }

  sharesArray(dataId: object): boolean {
    return this.#sharedArrays.has(dataId);
  }

  #begin(started: Kind<[]>, attrs: NativeOpAttr[], inputs: TensorInfo[]): void {
    const { patches, feed, repeats } = this.#tracker;
    if (!patches.active) return;
    const { op } = this.#running;
    // It does nothing to the ledger, and only has to be the same in a repeat.
    if (repeats.follower || repeats.rehearsal) feed.send(started, op);
    try {
      if (READS_SETTINGS.has(op)) {
        this.#attrs = attrs;
        // They are read now, since running the op takes the values out of JavaScript.
        this.#indices = inputs.map((input) => this.#indicesOf(input));
        repeats.rehearsal?.takeCare();
      }
      for (const input of inputs) this.#beforeUse(input);
    } catch (error) {
      this.#tracker.fault(error);
    }
  }

  #beforeOtherUse(inputs: TensorInfo[]): void {
    this.#tracker.patches.shield(() => {
      for (const input of inputs) this.#beforeUse(input);
    });
  }

  /** An op's input is uploaded if it is still in JavaScript. */
  #beforeUse(input: TensorInfo): void {
    const { repeats, ledger } = this.#tracker;
    if (!input.dataId || this.#staysOnHost(input.dtype)) return;
    if (repeats.follower) {
      // The ledger learns of it when it catches up.
      this.#willShare(input);
      return;
    }
    const buffer = this.#bufferOf(input);
    if (!buffer?.offDevice || buffer.isShared) return;
    if (buffer.bytes >= SMALLEST_WATCHED_UPLOAD) {
      repeats.rehearsal?.takeCare();
      buffer.isShared = this.#willShare(input);
      if (buffer.isShared || !this.#valuesOf(input.dataId)) return;
    }
    ledger.place(buffer, this.device, false);
  }

  /** An array that TensorFlow shares stays JavaScript's. */
  #willShare({ dataId }: TensorInfo): boolean {
    const values = this.#valuesOf(dataId);
    if (!ArrayBuffer.isView(values) || values.byteLength < SMALLEST_WATCHED_UPLOAD) return false;
    const isShared = this.#tracker.failures.beforeUpload(values);
    if (isShared) this.#sharedArrays.add(dataId);
    return isShared;
  }

  #bufferOf({ dataId }: TensorInfo): TensorBuffer | undefined {
    return dataId && this.#tracker.buffers.tiedTo(dataId);
  }

  #staysOnHost(dtype: string): boolean {
    return this.#usesGpu && (dtype === 'int32' || dtype === 'string');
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
