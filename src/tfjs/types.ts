// The parts of TF.js that this package touches. They are declared here because the package depends on no TF.js.

export interface TensorInfo {
  dataId: object;
  shape: number[];
  dtype: string;
}

export interface Tensor extends TensorInfo {
  id: number;
  size: number;
  kept: boolean;
  isDisposedInternal: boolean;
  scopeId?: number;
  dispose(): void;
}

export interface Variable extends Tensor {
  name: string;
  trainable: boolean;
}

export interface Backend {
  isUsingGpuDevice?: boolean;
  isGPUPackage?: boolean;
}

/** Its own `get` fetches absent data from another backend, so only the map inside is safe to read. */
export interface DataStorage<Data> {
  data: WeakMap<object, Data>;
}

export interface NativeOpAttr {
  name: string;
  value: unknown;
}

export interface NativeBackend extends Backend {
  tensorMap: DataStorage<{ id: number; values: ArrayBufferView | Uint8Array[] | null }>;
  binding: { TF_Version?: string; tensorDataSync(id: number): unknown };
  numDataIds(): number;
  getInputTensorIds(inputs: TensorInfo[]): number[];
  executeSingleOutput(op: string, attrs: NativeOpAttr[], inputs: TensorInfo[]): Tensor;
  executeMultipleOutputs(op: string, attrs: NativeOpAttr[], inputs: TensorInfo[], outputs: number): Tensor[];
  runSavedModel(...args: unknown[]): unknown;
}

export interface CpuBackend extends Backend {
  data: DataStorage<{
    values?: ArrayBufferView | Uint8Array[] | null;
    complexTensorInfos?: { real: TensorInfo; imag: TensorInfo };
  }>;
}

export interface WasmBackend extends Backend {
  wasm: { HEAPU8: Uint8Array };
  dataIdMap: DataStorage<{ memoryOffset: number | null; stringBytes?: Uint8Array[] }>;
  move(dataId: object, values: unknown, shape: number[], dtype: string, refCount: number): void;
}

export interface KernelCall {
  /** Absent for a custom gradient's forward function. */
  kernelName?: string;
  inputs: Record<string, Tensor | null | undefined>;
  attrs?: Record<string, unknown>;
}

export interface TapeNode {
  gradient?: (dys: unknown) => unknown;
}

export interface Engine {
  /** The flags. */
  ENV: object;
  registry: Record<string, Backend>;
  backendName: string | null;
  backendInstance: Backend | null;
  state: {
    numTensors: number;
    numDataBuffers: number;
    gradientDepth: number;
    kernelDepth: number;
    nextScopeId: number;
    scopeStack: { id: number; name: string; track: Tensor[] }[];
    activeTape: TapeNode[] | null;
    registeredVariables: Record<string, Variable>;
    tensorInfo: WeakMap<object, { backend: Backend; bytes?: number }>;
  };
  trackTensor(tensor: Tensor, backend?: Backend): void;
  disposeTensor(tensor: Tensor): void;
  disposeVariable(variable: Variable): void;
  moveData(backend: Backend, dataId: object): void;
  keep(tensor: Tensor): Tensor;
  tidy(nameOrFn: unknown, fn?: unknown): unknown;
  scopedRun(start: () => void, end: () => void, work: () => unknown): unknown;
  startScope(name?: string): void;
  endScope(result?: unknown): void;
  runKernelFunc(call: KernelCall): unknown;
  addTapeNode(...args: unknown[]): void;
  gradients(f: () => Tensor, xs: Tensor[], ...rest: unknown[]): { value: Tensor; grads: (Tensor | undefined)[] };
  read(dataId: object): unknown;
  readSync(dataId: object): unknown;
}

export interface LayerWeight {
  originalName: string;
  trainable: boolean;
  val: Variable;
}

export interface Layer {
  name: string;
  /** The graphs that use it. It is 0 once the layer is disposed. */
  _refCount?: number | null;
  trainable: boolean;
  /** Only a model has layers. */
  layers?: Layer[];
  weights: LayerWeight[];
  trainableWeights: LayerWeight[];
  optimizer_?: Optimizer;
}

export interface Optimizer {
  getClassName?(): string | undefined;
}

export interface GraphExecutor {
  graph: { nodes: Record<string, { name: string; category: string }> };
  weightMap: Record<string, (Tensor | null)[]>;
  /** Set on the executor of a function inside a graph. */
  parent?: GraphExecutor;
}

/** `instanceof` cannot tell, since each copy of TF.js has classes of its own. */
export function isTensor(value: unknown): value is Tensor {
  return typeof value === 'object' && value !== null && 'dataId' in value && 'isDisposedInternal' in value;
}

export function isVariable(tensor: Tensor): tensor is Variable {
  return (tensor as Partial<Variable>).trainable !== undefined;
}

export function isNativeBackend(backend: Backend): backend is NativeBackend {
  return 'tensorMap' in backend && 'binding' in backend;
}

export function isWasmBackend(backend: Backend): backend is WasmBackend {
  return 'wasm' in backend && 'dataIdMap' in backend;
}

export function isCpuBackend(backend: Backend): backend is CpuBackend {
  return typeof (backend as Partial<CpuBackend>).data?.data?.get === 'function';
}
