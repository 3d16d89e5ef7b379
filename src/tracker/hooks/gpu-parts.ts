// What the hooks of WebGL and WebGPU have in common.
import type { Patches } from '../../tfjs/patches.js';
import type { FoundAs, GpuPool } from '../buffers/gpu-pool.js';
import type { HookParts } from './parts.js';
import type { SyncedPatches } from './synced-patches.js';

export interface GpuParts extends HookParts {
  pool: GpuPool;
  /** Tensors were made before tracking began. */
  startedLate: boolean;
}

/** A backend is hooked at its first tensor. What it holds by then is that tensor's kernel's, unless tracking began late. */
export function foundAs({ startedLate }: GpuParts): Record<'used' | 'free', FoundAs> {
  return startedLate ? { used: 'earlier', free: 'freedByTensor' } : { used: 'kernel', free: 'freedByKernel' };
}

/** Calls `note` after each call of a method that returns. It runs many times for each op, so it makes no closure. */
export function afterEach<Args extends unknown[], Result>(
  patches: Patches,
  target: object,
  name: string,
  note: (result: Result, args: Args, self: object) => void,
): void {
  const methods = target as Record<string, (this: object, ...args: Args) => Result>;
  if (typeof methods[name] !== 'function') return;
  patches.replace(methods, name, (inner) => {
    return function (...args) {
      const result = inner.apply(this, args);
      try {
        if (patches.active) note(result, args, this);
      } catch (error) {
        patches.fail(error);
      }
      return result;
    };
  });
}

export function listen(
  target: Partial<EventTarget>,
  type: string,
  patches: SyncedPatches,
  work: (event: Event) => void,
): void {
  const listener = (event: Event): void => patches.runSynced(() => work(event));
  target.addEventListener?.(type, listener);
  patches.onUndo(() => target.removeEventListener?.(type, listener));
}
