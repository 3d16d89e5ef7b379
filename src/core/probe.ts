import type { DeviceInfo } from './reading.js';

/** The second copies that TensorFlow keeps of tensors, for as long as they live. Both are kept up to date. */
export interface GpuCopies {
  /** Of int32 tensors on the host, on the first GPU. */
  readonly ofHostBytes: number;
  /** Of JavaScript's arrays. With one GPU, that copy is the tensor itself. */
  readonly uploadedBytes: number;
}

/** What the tracker knows of a backend. It lets a probe choose its meter without knowing TF.js. */
export interface BackendFacts {
  /** As registered with TF.js: `tensorflow`, `cpu`, `wasm`. */
  name: string;
  usesGpu: boolean;
  /** It is tfjs-node-gpu's, whether or not that found a GPU. */
  isGpuPackage?: boolean;
  copies?: GpuCopies;
  /** The size of the wasm backend's heap. Null on other backends. */
  wasmHeapBytes: (() => number) | null;
  /** How many handles native TensorFlow's backend holds. Absent on other backends. */
  handleCount?: () => number;
  /** For WebGL and WebGPU, whose memory the tracker counts itself: the device, and what adds its gauges to a reading. */
  gpuPool?: { info: DeviceInfo; addGauges(reading: Record<string, number>): void };
  /** Tensors were made before tracking began. */
  startedLate?: boolean;
}

/**
 * `full` is asked for where memprofile.txt may show the moment, and a probe may still skip what the clock does not
 * allow. At `exact` it skips nothing.
 */
export type ReadingDepth = 'cheap' | 'full' | 'exact';

/** What the tensors hold now, and the most that they have. */
export interface TensorBytes {
  readonly bytes: number;
  readonly peakBytes: number;
}

/** Reads what one kernel takes from a GPU's pool and frees again, which no reading between kernels shows. */
export interface KernelMeter {
  begin(): void;
  /** `expected` has the sizes of the kernel's own blocks, where cuDNN's autotuning may have taken more. */
  end(expected: readonly number[] | null): void;
  /** In place of `end`. Returns what the kernel held when it failed. */
  fail(): number;
}

/** Reads real memory for the tracker. */
export interface Probe {
  /** Called as a backend starts, before its first tensor. The first device is the one that its tensors live on. */
  attach(backend: BackendFacts): [DeviceInfo, ...DeviceInfo[]];
  /**
   * Returns a new object each time. `heldBytes` is what the tensors on their devices come to. It only tells the probe
   * when a slow reading is worth taking again.
   */
  read(depth: ReadingDepth, heldBytes?: number): Record<string, number>;
  /** Until this time on `performance.now()`'s clock, the last cheap reading would only be carried over again. */
  readonly standsUntilMs: number;
  /** Called after ops and steps, which is far more often than `read`. `nowMs` is on any one clock. */
  limitResident?(nowMs: number, tensors: TensorBytes, steps: number): void;
  /** Once a backend whose GPU's allocator can be read is attached. */
  readonly kernels?: KernelMeter;
  /** Whether TensorFlow will use this array where it lies, with no copy. */
  sharesArray?(values: ArrayBufferView): boolean;
  /** Whether a copy of this size is sure not to fit. TensorFlow then crashes, and throws nothing. */
  lacksRoomFor?(bytes: number): boolean;
}

/** Names the devices, and reads nothing. */
export const NO_READINGS: Probe = {
  attach: ({ name, usesGpu }) => [{ device: usesGpu ? 'gpu:0' : 'cpu', backend: name, source: null }],
  read: () => ({}),
  standsUntilMs: Infinity,
};
