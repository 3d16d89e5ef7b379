import type { Backend, Engine, KernelCall } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

export class FailureWatch {
  constructor(_tracker: Tracker) {}
  watchEngine(_engine: Engine): void {}
  watchBackend(_backend: Backend, _device?: string): void {}
  kernelPassed(_call: KernelCall, _result: unknown): void {}
  kernelFailed(_error: unknown, _call: KernelCall): void {}
  beforeUpload(_values: ArrayBufferView): boolean {
    return false;
  }
  uncaught(_error: unknown): void {}
}
