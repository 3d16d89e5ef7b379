// The parts of TF.js that the saver touches, beyond those that a tracker does.
import type { Attrs } from '../tfjs/shapes/operand.js';
import type { Backend, Engine, Tensor, TensorInfo, Variable } from '../tfjs/types.js';

export type Values = Float32Array | Int32Array | Uint8Array;

export interface Store extends Backend {
  incRef(dataId: object): void;
  refCount(dataId: object): number;
  disposeData(dataId: object, force?: boolean): boolean;
  readSync(dataId: object): Values;
}

/** A kernel with any number of inputs gets them as an array. */
export type NamedInputs = Record<string, Tensor | null | undefined>;

export interface KernelArgs {
  inputs: NamedInputs;
  attrs?: Attrs;
  backend: Store;
}

export type KernelResult = TensorInfo | TensorInfo[];

export interface Kernel {
  kernelName: string;
  kernelFunc(args: KernelArgs): KernelResult;
}

export interface Gradient {
  gradFunc(dy: Tensor, saved: Tensor[], attrs: Attrs): Record<string, () => Tensor>;
}

export interface AssignableVariable extends Variable {
  assign(value: Tensor): void;
}

interface Castable {
  cast(dtype: string): Tensor & Castable;
}

export interface MemoryInfo {
  numTensors: number;
  numBytes: number;
  numDataBuffers: number;
}

export interface SavingEngine extends Engine {
  readonly backend: Store;
  ENV: { getBool(flag: string): boolean };
  state: Engine['state'] & { profiling: boolean; activeScope: { name: string } | null };
  runKernel(name: string, inputs: NamedInputs, attrs?: Attrs): Tensor;
  makeTensor(values: Values, shape: readonly number[], dtype: string): Tensor;
  makeTensorFromDataId(dataId: object, shape: readonly number[], dtype: string, backend?: Backend): Tensor;
  makeVariable(initial: Tensor & Castable, trainable?: boolean, name?: string, dtype?: string): Variable;
  removeDataId(dataId: object, backend: Backend): void;
  memory(): MemoryInfo;
  setBackend(name: string): Promise<boolean>;
}

/** Every copy of TF.js in a thread shares these two maps. */
export function registries(): { kernels: Map<string, Kernel>; gradients: Map<string, Gradient> } {
  const globals: Map<string, never> = Reflect.get(globalThis, '_tfGlobals');
  return { kernels: globals.get('kernelRegistry') as never, gradients: globals.get('gradRegistry') as never };
}

export function tensorsIn(inputs: NamedInputs): Tensor[] {
  const tensors: Tensor[] = [];
  for (const name in inputs) {
    const tensor = inputs[name];
    if (tensor) tensors.push(tensor);
  }
  return tensors;
}

export function isSameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}
