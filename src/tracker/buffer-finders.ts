// For each backend, how to tell which memory a tensor's data is in.
import { TensorBuffer } from './entries.js';
import type { FailureWatch } from './failure-watch.js';
import type { Ledger } from './ledger.js';
import { bytesPerElement, type NativeCall, READS_INDICES, VIEW_RULES } from './native-views.js';
import type { Patches } from './patches.js';
import type { Stamps } from './stamps.js';
import type { CpuBackend, NativeBackend, NativeOpAttr, Tensor, TensorInfo, WasmBackend } from './tfjs-types.js';

export interface BufferFinder {
  device: string;
  /** Called for the first tensor on a `dataId`. */
  find(tensor: Tensor): TensorBuffer;
  /** The second buffer of a complex tensor, where the backend keeps the parts apart. */
  findImaginary?(tensor: Tensor): TensorBuffer | null;
}

function stringBytes(values: unknown): number {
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
    find(tensor) {
      if (tensor.dtype !== 'string') return plain.find(tensor);
      const buffer = new TensorBuffer(stringBytes(backend.dataIdMap.data.get(tensor.dataId)?.stringBytes), device);
      buffer.offDevice = true;
      return buffer;
    },
  };
}

/** The cpu backend's values are typed arrays, so what they share can be seen. */
export function cpuFinder(backend: CpuBackend, device: string, stamps: Stamps<TensorBuffer>): BufferFinder {
  const bufferOf = ({ dataId }: TensorInfo): TensorBuffer => {
    const values = backend.data.data.get(dataId)?.values;
    if (!values) return new TensorBuffer(0, device);
    const memory = ArrayBuffer.isView(values) ? values.buffer : values;
    let buffer = stamps.get(memory);
    if (!buffer) {
      buffer = new TensorBuffer(Array.isArray(memory) ? stringBytes(memory) : memory.byteLength, device);
      stamps.set(memory, buffer);
    }
    return buffer;
  };
  const partsOf = ({ dataId, dtype }: Tensor): { real: TensorInfo; imag: TensorInfo } | undefined =>
    dtype === 'complex64' ? backend.data.data.get(dataId)?.complexTensorInfos : undefined;
  return {
    device,
    find: (tensor) => bufferOf(partsOf(tensor)?.real ?? tensor),
    findImaginary(tensor) {
      const parts = partsOf(tensor);
      return parts ? bufferOf(parts.imag) : null;
    },
  };
}

interface NativeFinderParts {
  ledger: Ledger;
  patches: Patches;
  failures: FailureWatch;
  stamps: Stamps<TensorBuffer>;
}

/** The binding hides addresses, so views are told by the op that made them. */
export function nativeFinder(backend: NativeBackend, device: string, parts: NativeFinderParts): BufferFinder {
  const { ledger, patches, failures, stamps } = parts;
  const handles = backend.tensorMap.data;
  const staysOnHost = (dtype: string): boolean =>
    backend.isUsingGpuDevice === true && (dtype === 'int32' || dtype === 'string');
  let running: { op: string; call: NativeCall } | null = null;

  const indicesOf = ({ dataId, dtype }: TensorInfo): ArrayLike<number> | null =>
    dtype === 'int32' ? ((handles.get(dataId)?.values as Int32Array | null | undefined) ?? null) : null;

  for (const method of ['executeSingleOutput', 'executeMultipleOutputs'] as const) {
    type Execute = (op: string, attrs: NativeOpAttr[], inputs: TensorInfo[], outputs?: number) => unknown;
    patches.replace(backend as Record<typeof method, Execute>, method, (execute) => (op, attrs, inputs, outputs) => {
      if (!VIEW_RULES.has(op)) return execute.call(backend, op, attrs, inputs, outputs);
      running = { op, call: { inputs, attrs, indices: READS_INDICES.has(op) ? inputs.map(indicesOf) : [] } };
      try {
        return execute.call(backend, op, attrs, inputs, outputs);
      } finally {
        running = null;
      }
    });
  }
  patches.replace(backend, 'getInputTensorIds', (upload) => (inputs) => {
    let copied: TensorBuffer[] | null = null;
    for (const { dataId, dtype } of inputs) {
      const buffer = dataId && stamps.get(dataId);
      if (!buffer?.offDevice || staysOnHost(dtype)) continue;
      const values = handles.get(dataId)?.values;
      // An array that TensorFlow shares stays JavaScript's.
      if (!values || (ArrayBuffer.isView(values) && failures.beforeUpload(values))) continue;
      copied ??= [];
      copied.push(buffer);
    }
    const ids = upload.call(backend, inputs);
    if (copied) for (const buffer of copied) ledger.place(buffer, device, false);
    return ids;
  });

  const viewedBuffer = (tensor: Tensor): TensorBuffer | undefined => {
    const input = running?.call.inputs[0];
    if (!running || !input || tensor.size === 0) return undefined;
    return VIEW_RULES.get(running.op)?.(input, tensor, running.call) ? stamps.get(input.dataId) : undefined;
  };
  const bytesOf = (tensor: Tensor, handle: ReturnType<typeof handles.get>): number => {
    if (tensor.dtype !== 'string') return tensor.size * bytesPerElement(tensor.dtype);
    try {
      return stringBytes(handle && (handle.values ?? backend.binding.tensorDataSync(handle.id)));
    } catch {
      // A resource handle passes for a string, and has no bytes to read.
      return 0;
    }
  };
  return {
    device,
    find(tensor) {
      const viewed = viewedBuffer(tensor);
      if (viewed) return viewed;
      const handle = handles.get(tensor.dataId);
      const buffer = new TensorBuffer(bytesOf(tensor, handle), device);
      buffer.offDevice = handle?.values != null || staysOnHost(tensor.dtype);
      return buffer;
    },
  };
}
