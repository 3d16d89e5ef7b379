import { bytesPerElement } from '../tfjs/native-views.js';
import { inferKernel } from '../tfjs/shapes/kernels.js';
import { type Attrs, axisIn, each, type Operand, sizeOf } from '../tfjs/shapes/operand.js';
import type { TensorInfo } from '../tfjs/types.js';
import { valuesOf } from './hollow-arrays.js';
import { readValues } from './made-up-values.js';

type IsView = (input: Operand, output: Operand, attrs: Attrs) => boolean;

/** Each axis after the first that is longer than 1 is taken whole. */
const isContiguous: IsView = (input, { shape }) => {
  const first = shape.findIndex((size) => size > 1);
  return first === -1 || shape.every((size, axis) => axis <= first || size === input.shape[axis]);
};
const always: IsView = () => true;
const sameSize: IsView = (input, output) => sizeOf(input) === sizeOf(output);

/** The kernels whose output shares the memory of their first input. */
const VIEWS: Record<'cpu' | 'wasm', Record<string, IsView>> = {
  cpu: {
    ...each('Identity Reshape ExpandDims', always),
    ...each('Concat Pack MaxPool AvgPool', sameSize),
    ...each('Slice SplitV', isContiguous),
    Unpack: (input, output, attrs) =>
      isContiguous(input, { ...output, shape: input.shape.with(axisIn(attrs.axis, input.shape.length), 1) }, attrs),
    StridedSlice: (input, output, attrs) =>
      ((attrs.strides ?? []) as number[]).every((stride) => stride === 1) && isContiguous(input, output, attrs),
    Cast: ({ dtype: from }, { dtype: to }) =>
      from === to || (to === 'float32' && from !== 'complex64') || (from === 'bool' && to === 'int32'),
  },
  wasm: each('Reshape ExpandDims', always),
};

interface Stored {
  operand: Operand;
  /** The tracker reads this as it does the cpu backend's values: for its length in bytes, and for what shares it. */
  values: object;
  refCount: number;
}

/** Stands in for the cpu and wasm backends, whose kernels are plain functions with no binding beneath. */
export class PortableBackend {
  readonly data = { data: new WeakMap<object, Stored>() };
  readonly #views: Record<string, IsView>;
  #count = 0;

  constructor(name: string) {
    this.#views = name === 'wasm' ? VIEWS.wasm : VIEWS.cpu;
  }

  runKernel(kernel: string, named: Record<string, TensorInfo | null | undefined>, attrs: Attrs): TensorInfo[] {
    const tensors = Object.values(named).filter((tensor) => tensor != null);
    const inputs = tensors.map(({ dataId, shape, dtype }) => ({
      shape,
      dtype,
      values: this.#stored(dataId).operand.values,
    }));
    return inferKernel(kernel, inputs, attrs).map((output) => {
      const isView = inputs[0] && this.#views[kernel]?.(inputs[0], output, attrs);
      const dataId = {};
      this.#store(dataId, output, isView && tensors[0] ? this.#stored(tensors[0].dataId).values : null, 1);
      return { dataId, shape: [...output.shape], dtype: output.dtype };
    });
  }

  write(values: object, shape: number[], dtype: string): object {
    const dataId = {};
    this.move(dataId, values, shape, dtype, 1);
    return dataId;
  }

  move(dataId: object, values: object, shape: number[], dtype: string, refCount: number): void {
    const known = valuesOf(values);
    this.#store(
      dataId,
      { shape, dtype, values: known },
      this.#views === VIEWS.cpu || dtype === 'string' ? known : null,
      refCount,
    );
  }

  readSync(dataId: object): object {
    return readValues(this.#stored(dataId).operand);
  }

  async read(dataId: object): Promise<object> {
    return this.readSync(dataId);
  }

  incRef(dataId: object): void {
    this.#stored(dataId).refCount++;
  }

  refCount(dataId: object): number {
    return this.data.data.get(dataId)?.refCount ?? 0;
  }

  disposeData(dataId: object, force = false): boolean {
    const stored = this.data.data.get(dataId);
    if (stored && --stored.refCount > 0 && !force) return false;
    if (this.data.data.delete(dataId)) this.#count--;
    return true;
  }

  numDataIds(): number {
    return this.#count;
  }

  memory(): { unreliable: boolean } {
    return { unreliable: true };
  }

  floatPrecision(): number {
    return 32;
  }

  epsilon(): number {
    return 1e-7;
  }

  timerAvailable(): boolean {
    return true;
  }

  async time(work: () => void): Promise<{ kernelMs: number }> {
    const start = performance.now();
    work();
    return { kernelMs: performance.now() - start };
  }

  dispose(): void {
    // It holds nothing that the garbage collector does not free.
  }

  #store(dataId: object, operand: Operand, memory: object | null, refCount: number): void {
    const values = memory ?? { byteLength: sizeOf(operand) * bytesPerElement(operand.dtype) };
    this.data.data.set(dataId, { operand, values, refCount });
    this.#count++;
  }

  #stored(dataId: object): Stored {
    const stored = this.data.data.get(dataId);
    if (!stored) throw new Error('a dry run cannot move a tensor from one backend to another');
    return stored;
  }
}
