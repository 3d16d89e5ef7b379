import type { Deferral } from '../tfjs/deferral.js';
import { bytesPerElement } from '../tfjs/native-views.js';
import type { Attrs, Shape } from '../tfjs/shapes/operand.js';
import { isTensor, type Tensor, type TensorInfo } from '../tfjs/types.js';
import {
  type Kernel,
  type MemoryInfo,
  type NamedInputs,
  registries,
  type SavingEngine,
  type Store,
  type Values,
} from './engine-types.js';

/** The tensors that the saver makes for itself on one backend. No scope frees them, and the program never sees them. */
export class RealTensors {
  readonly #engine: SavingEngine;
  readonly #backend: Store;
  readonly #backendName: string;
  readonly #deferral: Deferral;
  readonly #held = new Set<Tensor>();

  constructor(engine: SavingEngine, deferral: Deferral) {
    this.#engine = engine;
    this.#backend = engine.backend;
    this.#backendName = engine.backendName ?? '';
    this.#deferral = deferral;
  }

  /** Keeps the data of one of the program's tensors alive. */
  hold(tensor: Tensor): Tensor {
    for (const watcher of this.#deferral.watchers) watcher.willHold(tensor);
    return this.#own(this.#clone(tensor));
  }

  fromValues(values: Values, shape: Shape, dtype: string): Tensor {
    return this.#own(this.#engine.makeTensor(values, shape, dtype));
  }

  run(kernel: Kernel, inputs: NamedInputs, attrs: Attrs): Tensor[] {
    const result = kernel.kernelFunc({ inputs, attrs, backend: this.#backend });
    return (Array.isArray(result) ? result : [result]).map((output) => {
      if (!isTensor(output)) return this.#own(this.#wrap(output));
      // A kernel that has nothing to do may give back its input.
      return this.#own(output.kept ? this.#clone(output) : output);
    });
  }

  view(kernelName: 'Reshape' | 'Identity', x: Tensor, shape: Shape): Tensor {
    const kernel = registries().kernels.get(`${this.#backendName}_${kernelName}`) as Kernel;
    return this.run(kernel, { x }, { shape })[0] as Tensor;
  }

  release(tensor: Tensor): void {
    this.#held.delete(tensor);
    tensor.dispose();
  }

  isOnlyHolder({ dataId }: Tensor): boolean {
    return this.#backend.refCount(dataId) === 1;
  }

  /** Takes them out of what `tf.memory()` says. */
  hideFrom(info: MemoryInfo): void {
    const holds = new Map<object, number>();
    for (const { dataId, size, dtype } of this.#held) {
      info.numTensors--;
      info.numBytes -= size * bytesPerElement(dtype);
      holds.set(dataId, (holds.get(dataId) ?? 0) + 1);
    }
    for (const [dataId, count] of holds) if (this.#backend.refCount(dataId) === count) info.numDataBuffers--;
  }

  #clone(tensor: TensorInfo): Tensor {
    this.#backend.incRef(tensor.dataId);
    return this.#wrap(tensor);
  }

  /** Outside every scope, since a scope's list would keep each of them for as long as the scope is open. */
  #wrap({ dataId, shape, dtype }: TensorInfo): Tensor {
    const { state } = this.#engine;
    const { activeScope } = state;
    state.activeScope = null;
    const tensor = this.#engine.makeTensorFromDataId(dataId, shape, dtype, this.#backend);
    state.activeScope = activeScope;
    return tensor;
  }

  #own(tensor: Tensor): Tensor {
    tensor.kept = true;
    this.#held.add(tensor);
    return tensor;
  }
}
