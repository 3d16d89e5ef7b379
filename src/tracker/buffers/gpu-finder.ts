import type { GpuData, WebGlData, WebGpuData } from '../../tfjs/gpu-backends.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import type { DataStorage, Tensor } from '../../tfjs/types.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { DataIdMap } from './data-id-map.js';
import { type BufferFinder, stringBytes } from './finders.js';
import type { GpuPool } from './gpu-pool.js';

type Data = WebGlData & WebGpuData;

/** The WebGL texture or the WebGPU buffer that some data is in, once it is in the backend's pool. */
function resourceOf({ texture, resource, external }: Data): object | null {
  return external ? null : (texture?.texture ?? texture ?? resource ?? null);
}

/** On WebGL and WebGPU, tensors share memory when they are on one texture or buffer, as a slice may be. */
export class GpuFinder implements BufferFinder {
  readonly device: string;
  /** Whether a slice or a reshape shares its input depends on how that happens to be packed. */
  readonly isUnpredictable = true;
  readonly uploadsLazily = true;
  readonly #data: WeakMap<object, Data>;
  readonly #pool: GpuPool;
  readonly #ledger: Ledger;
  readonly #dataIds: DataIdMap;

  constructor(
    storage: DataStorage<GpuData>,
    pool: GpuPool,
    { ledger, dataIds }: { ledger: Ledger; dataIds: DataIdMap },
  ) {
    this.device = pool.device;
    this.#data = storage.data;
    this.#pool = pool;
    this.#ledger = ledger;
    this.#dataIds = dataIds;
  }

  find(tensor: Tensor): TensorBuffer {
    const parts = this.#partsOf(tensor);
    if (parts) return this.#bufferOfPart(parts.real.dataId, tensor);
    return this.#bufferOf(tensor.dataId, tensor.size, tensor.dtype);
  }

  findImaginary(tensor: Tensor): TensorBuffer | null {
    const parts = this.#partsOf(tensor);
    return parts ? this.#bufferOfPart(parts.imag.dataId, tensor) : null;
  }

  /** A tensor's values stay on the CPU until a shader reads them. This is called for each input of each shader. */
  noteUpload(dataId: object): void {
    const buffer = this.#dataIds.get(dataId);
    const resource = buffer?.offDevice && resourceOf(this.#data.get(dataId) ?? {});
    if (!resource) return;
    this.#pool.assign(resource, buffer);
    this.#ledger.place(buffer, this.device, false);
  }

  #partsOf({ dataId, dtype }: Tensor): GpuData['complexTensorInfos'] {
    return dtype === 'complex64' ? this.#data.get(dataId)?.complexTensorInfos : undefined;
  }

  #bufferOfPart(dataId: object, { size }: Tensor): TensorBuffer {
    return this.#dataIds.get(dataId) ?? this.#bufferOf(dataId, size, 'float32');
  }

  #bufferOf(dataId: object, size: number, dtype: string): TensorBuffer {
    const data = this.#data.get(dataId) ?? {};
    const resource = resourceOf(data);
    const shared = resource && this.#pool.bufferIn(resource);
    if (shared) return shared;
    // A slice of a kernel's own texture holds all of that texture.
    const elements = data.slice && data.texShape ? data.texShape[0] * data.texShape[1] : size;
    const bytes = dtype === 'string' ? stringBytes(data.values) : elements * bytesPerElement(dtype);
    const buffer = new TensorBuffer(bytes, this.device);
    if (resource) this.#pool.assign(resource, buffer);
    else buffer.offDevice = true;
    return buffer;
  }
}
