import type { DeviceInfo } from './reading.js';

/** What the tracker knows of a backend. It lets a probe choose its source without knowing TF.js. */
export interface BackendFacts {
  /** As registered with TF.js: `tensorflow`, `cpu`, `wasm`. */
  name: string;
  usesGpu: boolean;
  /** The size of the wasm backend's heap. Null on other backends. */
  wasmHeapBytes: (() => number) | null;
}

/** `full` is asked for where memprofile.txt may show the moment. A probe may still skip what the clock does not allow. */
export type ReadingDepth = 'cheap' | 'full';

/** Reads real memory for the tracker. */
export interface Probe {
  /** Called as a backend starts, before its first tensor. The first device is the one that its tensors live on. */
  attach(backend: BackendFacts): [DeviceInfo, ...DeviceInfo[]];
  /** Returns a new object each time. */
  read(depth: ReadingDepth): Record<string, number>;
}
