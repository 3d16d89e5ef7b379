// The things that allocated memory can be read from. docs/gap.md describes them.

export interface Meter {
  /** Reports show it, and a capture holds it as a device's `source`, so it never changes. */
  name: string;
  /** What the reading takes in beside the tensors, which decides how the gap is split. */
  covers: 'native-memory' | 'wasm-heap' | 'array-buffers' | 'gpu-pool';
  /** It leaves small blocks out, so it may read less than the tensors. */
  missesSmallBlocks?: true;
}

export const METERS = {
  bfc: { name: 'BFC allocator', covers: 'native-memory' },
  mkl: { name: 'MKL allocator', covers: 'native-memory', missesSmallBlocks: true },
  mallinfo: { name: 'mallinfo2', covers: 'native-memory' },
  rss: { name: 'RSS', covers: 'native-memory' },
  wasmHeap: { name: 'wasm heap', covers: 'wasm-heap' },
  arrayBuffers: { name: 'array buffers', covers: 'array-buffers' },
  webgl: { name: 'WebGL texture pool', covers: 'gpu-pool' },
  webgpu: { name: 'WebGPU buffer pool', covers: 'gpu-pool' },
} satisfies Record<string, Meter>;

/** The meter that a capture names. One that this release does not know is taken to read native memory. */
export function meterNamed(name: string | null): Meter {
  return (
    Object.values<Meter>(METERS).find((meter) => meter.name === name) ?? { name: name ?? '', covers: 'native-memory' }
  );
}

/** The most that the wasm backend's builds let their heap grow to. */
export const WASM_LIMIT_BYTES = 2 ** 32 - 2 ** 16;
