import { totalmem } from 'node:os';
import { MIB } from '../core/units.js';

/** TensorFlow's own limit on the pool, where nothing sets another. */
const DEFAULT_LIMIT_MIB = 65_536;

/**
 * glibc keeps freed blocks where they cannot be used again, which undoes most of a saving. TensorFlow's BFC allocator
 * does not. It has to be chosen before TensorFlow loads, and a user who has tuned either one keeps that choice.
 */
export function preferPoolAllocator(env: NodeJS.ProcessEnv): void {
  if (Object.keys(env).some((name) => name === 'TF_CPU_ALLOCATOR_USE_BFC' || name.startsWith('MALLOC_'))) return;
  env.TF_CPU_ALLOCATOR_USE_BFC = 'true';
  const machineMib = Math.floor(totalmem() / MIB);
  if (machineMib > DEFAULT_LIMIT_MIB) env.TF_CPU_BFC_MEM_LIMIT_IN_MB ??= String(machineMib);
}
