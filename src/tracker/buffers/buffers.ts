import { isStandIn } from '../../tfjs/deferral.js';
import { type Backend, type Engine, isVariable, type Tensor } from '../../tfjs/types.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { DataIdMap } from './data-id-map.js';
import type { BufferFinder } from './finders.js';

interface Parts {
  engine: Engine;
  ledger: Ledger;
  dataIds: DataIdMap;
  /** Called once for each backend, before its first tensor is entered. */
  onNewBackend(backend: Backend): BufferFinder;
}

/** The bytes to count for a new buffer, given its first tensor and its true size. */
export type BytesOf = (tensor: Tensor, bytes: number) => number;

/** Finds the buffer behind each tensor, on whichever backend holds it. */
export class Buffers {
  /** What each new tensor shares can be told from the ops and the shapes before it. */
  arePredictable = true;
  bytesOf: BytesOf | null = null;
  readonly #parts: Parts;
  readonly #finders = new WeakMap<Backend, BufferFinder>();
  #latest: { backend: Backend; finder: BufferFinder } | null = null;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `backend` is the one that has just made the tensor's `dataId`, or null where that is older. */
  of(tensor: Tensor, backend: Backend | null): TensorBuffer {
    const { dataIds } = this.#parts;
    if (isStandIn(tensor.dataId)) return this.waitingFor(tensor.dataId.standsFor);
    let buffer = backend ? undefined : dataIds.get(tensor.dataId);
    if (buffer) return buffer;
    if (backend) {
      buffer = this.finder(backend).find(tensor, true);
      // A variable that is given a disposed tensor brings its `dataId` back.
      if (isVariable(tensor)) dataIds.set(tensor.dataId, buffer);
      else dataIds.setNew(tensor.dataId, buffer);
    } else {
      buffer = this.#finderOf(tensor).find(tensor, false);
      dataIds.set(tensor.dataId, buffer);
    }
    if (buffer.firstId !== -1) return buffer;
    buffer.firstId = tensor.id;
    if (this.bytesOf) buffer.bytes = this.bytesOf(tensor, buffer.bytes);
    return buffer;
  }

  /** What the tensors on the memory saver's stand-ins for one value share, until it is computed. */
  waitingFor(value: object): TensorBuffer {
    const { dataIds } = this.#parts;
    const buffer = dataIds.get(value) ?? Object.assign(new TensorBuffer(0, ''), { isWaiting: true });
    dataIds.set(value, buffer);
    return buffer;
  }

  imaginaryOf(tensor: Tensor): TensorBuffer | null {
    return this.#finderOf(tensor).findImaginary?.(tensor) ?? null;
  }

  /** TF.js moved a tensor's data to the backend that the program switched to. */
  moved(dataId: object, backend: Backend): void {
    const { dataIds, ledger } = this.#parts;
    const buffer = dataIds.get(dataId);
    if (!buffer) return;
    const { device, uploadsLazily = false } = this.finder(backend);
    ledger.place(buffer, device, uploadsLazily);
  }

  finder(backend: Backend): BufferFinder {
    if (this.#latest?.backend === backend) return this.#latest.finder;
    let finder = this.#finders.get(backend);
    if (!finder) {
      finder = this.#parts.onNewBackend(backend);
      this.#finders.set(backend, finder);
      if (finder.isUnpredictable) this.arePredictable = false;
    }
    this.#latest = { backend, finder };
    return finder;
  }

  #finderOf(tensor: Tensor): BufferFinder {
    const backend = this.#parts.engine.state.tensorInfo.get(tensor.dataId)?.backend;
    if (!backend) throw new Error('a tensor has no backend');
    return this.finder(backend);
  }
}
