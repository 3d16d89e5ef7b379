import { InputError } from '../core/input-error.js';
import { formatBytes, MIB } from '../core/units.js';

/** Whether this process was started to rehearse a limit. */
export function rehearsesLimit(): boolean {
  return /^(true|1)$/i.test(process.env.TF_CPU_ALLOCATOR_USE_BFC ?? '');
}

/** Whether a card's pool takes its memory bit by bit. */
export function cardPoolGrows(): boolean {
  return process.env.TF_FORCE_GPU_ALLOW_GROWTH === 'true';
}

/**
 * The environment that gives TensorFlow a GPU's allocator, BFC, on the CPU, with a pool of `bytes` rounded down to
 * whole MiB. It hides every GPU. TensorFlow reads it once, so it must be there when the program starts.
 */
export function memoryLimitEnvironment(bytes: number): Record<string, string> {
  if (bytes < MIB) throw new InputError(`a memory limit must be at least 1MiB, and this one is ${formatBytes(bytes)}`);
  return {
    TF_CPU_ALLOCATOR_USE_BFC: 'true',
    TF_CPU_BFC_MEM_LIMIT_IN_MB: String(Math.floor(bytes / MIB)),
    // An empty value would be dropped on Windows.
    CUDA_VISIBLE_DEVICES: '-1',
  };
}
