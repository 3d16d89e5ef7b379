// For each backend, how to tell which memory a tensor's data is in.

import { bytesPerElement } from '../../tfjs/native-views.js';
import type { CpuBackend, Tensor, TensorInfo, WasmBackend } from '../../tfjs/types.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { DataIdMap } from './data-id-map.js';

export interface BufferFinder {
  device: string;
  /** Called for the first tensor on a `dataId`. `isNew` is false for one that was made before tracking began. */
  find(tensor: Tensor, isNew: boolean): TensorBuffer;
  /** The second buffer of a complex tensor, where the backend keeps the parts apart. */
  findImaginary?(tensor: Tensor): TensorBuffer | null;
  /** The input of the running op that a new tensor is a view of. */
  viewedBy?(tensor: Tensor): TensorInfo | null;
  /**
   * Whether the running op could make a view in one step and a copy in another with the same ops and shapes.
   * `isFixed` says whether an input is sure to be the same tensor, or its successor, in each step.
   */
  mayViewDiffer?(isFixed: (input: TensorInfo | undefined) => boolean): boolean;
  /** What a new tensor shares cannot be told from the ops and the shapes before it. */
  readonly isUnpredictable?: boolean;
  /** Values from JavaScript stay there until an op needs them. */
  readonly uploadsLazily?: boolean;
  /** For data that began off its device: whether it still is, and whether that is because its array is shared. */
  isOffDevice?(dataId: object, dtype: string): boolean;
  sharesArray?(dataId: object): boolean;
}

export function stringBytes(values: unknown): number {
  return Array.isArray(values) ? values.reduce((sum, value) => sum + (value?.length ?? 0), 0) : 0;
}

/** Right for a backend that never shares memory between `dataId`s, and the best guess for an unknown one. */
export function plainFinder(device: string): BufferFinder {
  return { device, find: ({ size, dtype }) => new TensorBuffer(size * bytesPerElement(dtype), device) };
}

export function wasmFinder(backend: WasmBackend, device: string): BufferFinder {
  const plain = plainFinder(device);
  return {
    device,
    find(tensor, isNew) {
      if (tensor.dtype !== 'string') return plain.find(tensor, isNew);
      const buffer = new TensorBuffer(stringBytes(backend.dataIdMap.data.get(tensor.dataId)?.stringBytes), device);
      buffer.offDevice = true;
      return buffer;
    },
  };
}

/** The cpu backend's values are typed arrays, so what they share can be seen. */
export function cpuFinder(backend: CpuBackend, device: string, dataIds: DataIdMap): BufferFinder {
  const bufferOf = ({ dataId }: TensorInfo): TensorBuffer => {
    const values = backend.data.data.get(dataId)?.values;
    if (!values) return new TensorBuffer(0, device);
    const memory = ArrayBuffer.isView(values) ? values.buffer : values;
    let buffer = dataIds.get(memory);
    if (!buffer) {
      buffer = new TensorBuffer(Array.isArray(memory) ? stringBytes(memory) : memory.byteLength, device);
      dataIds.set(memory, buffer);
    }
    return buffer;
  };
  const partsOf = ({ dataId, dtype }: Tensor): { real: TensorInfo; imag: TensorInfo } | undefined =>
    dtype === 'complex64' ? backend.data.data.get(dataId)?.complexTensorInfos : undefined;
  return {
    device,
    // It adopts the program's own arrays, which may be parts of one another.
    isUnpredictable: true,
    find: (tensor) => bufferOf(partsOf(tensor)?.real ?? tensor),
    findImaginary(tensor) {
      const parts = partsOf(tensor);
      return parts ? bufferOf(parts.imag) : null;
    },
  };
}
