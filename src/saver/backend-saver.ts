import type { Deferral } from '../tfjs/deferral.js';
import { type Attrs, type Operand, shaped, sizeOf } from '../tfjs/shapes/operand.js';
import { isNativeBackend, type Tensor, type TensorInfo } from '../tfjs/types.js';
import { type BackendTraits, hostArrayOf } from './backends.js';
import {
  type AssignableVariable,
  type Kernel,
  type KernelArgs,
  type KernelResult,
  type NamedInputs,
  type SavingEngine,
  tensorsIn,
} from './engine-types.js';
import { nativeRewrites } from './kernel-rewrites.js';
import { RealTensors } from './real-tensors.js';
import { INDEX_LIMITS, outputsIfDeferrable } from './record/deferrable.js';
import { StandIn, type Value } from './record/graph.js';
import { HostArrays } from './record/host-arrays.js';
import { KernelRecord } from './record/record.js';
import { isPending, Recorder } from './record/recorder.js';
import type { Parts } from './run/executor.js';
import { Runner } from './run/runner.js';

/** A kernel whose tensors all have fewer elements, and are ready, gains nothing by waiting. */
export const MIN_DEFERRED_SIZE = 4096;
const MAKE_MUCH_OF_LITTLE = new Set(['Fill', 'Tile']);
const VIEWS = new Set(['Identity', 'Reshape', 'ExpandDims']);

export interface Settings {
  recompute: number;
}

/** Decides, for each kernel that is called on one backend, whether it runs now or goes into the record. */
export class BackendSaver {
  readonly parts: Parts;
  readonly recorder: Recorder;
  readonly runner: Runner;
  readonly #settings: Settings;
  readonly #rewrites: ReturnType<typeof nativeRewrites>;
  /** Data on the CPU that a recorded kernel will take to the GPU. */
  readonly #awaitingUpload = new WeakSet<object>();
  /** The kernels that are running at once. What they call runs at once too. */
  #eagerDepth = 0;

  constructor(engine: SavingEngine, traits: BackendTraits, deferral: Deferral, settings: Settings) {
    const { backend } = engine;
    const tensors = new RealTensors(engine, deferral);
    const arrays = new HostArrays(backend, traits);
    this.parts = { engine, backend, traits, deferral, tensors, arrays, record: new KernelRecord(tensors) };
    this.recorder = new Recorder(this.parts);
    this.runner = new Runner(this.parts);
    this.#settings = settings;
    this.#rewrites = isNativeBackend(backend) ? nativeRewrites(engine, this.recorder) : {};
  }

  get isInKernel(): boolean {
    return this.runner.isRunning || this.#eagerDepth > 0;
  }

  call(kernel: Kernel, args: KernelArgs, mayDefer: boolean): KernelResult {
    if (this.runner.isRunning || (this.#eagerDepth > 0 && this.parts.record.length === 0))
      return kernel.kernelFunc(args);
    const inputs = tensorsIn(args.inputs);
    return (
      (mayDefer && this.#eagerDepth === 0 && this.#defer(kernel, args, inputs)) || this.#runNow(kernel, args, inputs)
    );
  }

  /** Records a function of the saver's own as one kernel, whose output is like `like`. */
  deferWhole(kernel: Kernel, named: NamedInputs, attrs: Attrs, like: TensorInfo, cost: number): Tensor {
    const { engine, backend } = this.parts;
    const args = { inputs: named, attrs, backend };
    const inputs = tensorsIn(named);
    const made = [shaped(like.shape, like.dtype)];
    if (!inputs.every((input) => this.#isUsable(input)) || this.recorder.isBarredByArrays('', inputs, made)) {
      return this.#runNow(kernel, args, inputs) as Tensor;
    }
    this.#noteUploads(inputs);
    const { dataId, shape, dtype } = this.recorder.defer(kernel, args, inputs, made, cost) as TensorInfo;
    return engine.makeTensorFromDataId(dataId, shape, dtype);
  }

  beforeAssign(variable: AssignableVariable): void {
    const isOrdinary = variable.dtype !== 'string' && variable.dtype !== 'complex64' && this.#isUsable(variable);
    if (isOrdinary && !this.runner.isRunning) this.runner.assignments.willAssign(variable);
  }

  /** Gives these tensors their real data. */
  resolve(tensors: readonly TensorInfo[]): void {
    const wanted: Value[] = [];
    for (const { dataId } of tensors) if (dataId instanceof StandIn && dataId.refs > 0) wanted.push(dataId.standsFor);
    if (wanted.length > 0) this.runner.runFor(wanted, this.#settings.recompute);
    for (const tensor of tensors) {
      if (tensor.dataId instanceof StandIn) tensor.dataId = tensor.dataId.settledAs ?? tensor.dataId;
    }
  }

  #defer(kernel: Kernel, args: KernelArgs, inputs: Tensor[]): KernelResult | null {
    const { record } = this.parts;
    const { kernelName: name } = kernel;
    const attrs = args.attrs ?? {};
    const isSmall = inputs.every((input) => input.size < MIN_DEFERRED_SIZE && !isPending(input));
    if (isSmall && !MAKE_MUCH_OF_LITTLE.has(name)) return null;
    if (record.isFull) this.runner.runAll(this.#settings.recompute, false);
    if (!inputs.every((input) => this.#isUsable(input))) return null;
    const outputs = outputsIfDeferrable(name, inputs, attrs);
    if (!outputs || (isSmall && outputs.every((output) => sizeOf(output) < MIN_DEFERRED_SIZE))) return null;
    const [x] = inputs as [Tensor];
    if (VIEWS.has(name) || (name === 'Cast' && attrs.dtype === x.dtype)) {
      return x.dataId instanceof StandIn ? this.recorder.viewOf(name, x.dataId, (outputs[0] as Operand).shape) : null;
    }
    if (!this.#areIndicesValid(name, inputs, attrs)) return null;
    this.#noteUploads(inputs);
    const rewritten = this.#rewrites[name]?.(kernel, args);
    if (rewritten) return rewritten;
    return this.recorder.isBarredByArrays(name, inputs, outputs)
      ? null
      : this.recorder.defer(kernel, args, inputs, outputs);
  }

  /** A disposed tensor, or one on another backend, is TF.js's to deal with. */
  #isUsable({ dataId }: TensorInfo): boolean {
    return this.parts.engine.state.tensorInfo.get(dataId)?.backend === this.parts.backend;
  }

  /** A bad index is the one error that depends on values, so the indices are looked at now, and it comes at its line. */
  #areIndicesValid(kernel: string, [x, indices]: Tensor[], attrs: Attrs): boolean {
    const limit = x && INDEX_LIMITS[kernel]?.(x, attrs);
    if (limit === undefined || !indices || !this.parts.traits.checksIndices) return true;
    this.resolve([indices]);
    this.#eagerDepth++;
    try {
      return this.parts.backend.readSync(indices.dataId).every((index) => index >= 0 && index < limit);
    } finally {
      this.#eagerDepth--;
    }
  }

  #noteUploads(inputs: Tensor[]): void {
    const { backend, traits } = this.parts;
    if (!traits.forwardsToCpu) return;
    for (const { dataId, size } of inputs) {
      if (size < MIN_DEFERRED_SIZE && hostArrayOf(backend, traits, dataId)) this.#awaitingUpload.add(dataId);
    }
  }

  /** In a plain run such data is on the GPU by now, so the kernel that takes it there must come first. */
  #settleUploads(inputs: Tensor[]): void {
    const { backend, traits } = this.parts;
    const waiting = inputs.filter(
      ({ dataId }) => this.#awaitingUpload.delete(dataId) && hostArrayOf(backend, traits, dataId),
    );
    if (waiting.length > 0) this.runner.runAll(this.#settings.recompute, false);
  }

  #runNow(kernel: Kernel, args: KernelArgs, inputs: Tensor[]): KernelResult {
    const { arrays } = this.parts;
    if (this.parts.traits.forwardsToCpu && !VIEWS.has(kernel.kernelName)) this.#settleUploads(inputs);
    if (inputs.some(isPending)) this.resolve(inputs);
    this.#eagerDepth++;
    try {
      const result = kernel.kernelFunc(args);
      for (const output of Array.isArray(result) ? result : [result])
        arrays.noteMade(output, inputs, kernel.kernelName);
      return result;
    } finally {
      this.#eagerDepth--;
    }
  }
}
