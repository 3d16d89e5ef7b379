import type { Engine, KernelCall, NativeBackend } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

export class FailureWatch {
  constructor(_tracker: Tracker) {}
  watchEngine(_engine: Engine): void {}
  watchBackend(_backend: NativeBackend): void {}
  kernelFailed(_error: unknown, _call: KernelCall): void {}
  uncaught(_error: unknown): void {}
}
