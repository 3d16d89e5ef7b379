// The causes, in the order in which they are tried. docs/out-of-memory.md gives these rules in words.
import { MIB } from '../units.js';
import type { OutOfMemory, PostMortem, Room } from './post-mortem.js';

export interface Evidence extends Room, Pick<PostMortem, 'failure' | 'leaked' | 'stepGrowth'> {
  requestedBytes: number | null;
}

/** What the wasm runtime keeps in its heap beside the tensors, at the most. */
const WASM_RUNTIME_BYTES = 32 * MIB;
const NEARLY_FULL = 0.05;
const KERNEL_BLOCKS = 4;

/** How many more free bytes the request needed. Where enough seemed free, it is the whole request, which is sure to do. */
function missingBytesOf({ requestedBytes, freeBytes }: Evidence): number | null {
  if (requestedBytes === null || freeBytes === null) return null;
  return requestedBytes > freeBytes ? requestedBytes - freeBytes : requestedBytes;
}

/** Whether freeing these bytes would have saved the request. If the shortfall is unknown, they must be half of all in use. */
function wouldCover(bytes: number | null, evidence: Evidence, wholeBytes: number | null): boolean {
  return bytes !== null && bytes >= (missingBytesOf(evidence) ?? (wholeBytes ?? Infinity) / 2);
}

/** A kernel takes several blocks, and frees them as it fails. So a pool that was full can seem to have had room. */
function wasShort({ limitKind, requestedBytes, freeBytes }: Evidence): boolean {
  return (requestedBytes ?? Infinity) * (limitKind === 'pool' ? KERNEL_BLOCKS : 1) > (freeBytes ?? 0);
}

function isFragmented({ limitKind, requestedBytes, freeBytes, largestFreeBytes }: Evidence): boolean {
  if (requestedBytes === null || freeBytes === null) return false;
  if (limitKind === 'wasm') return requestedBytes <= freeBytes - WASM_RUNTIME_BYTES;
  return largestFreeBytes !== null && requestedBytes <= freeBytes && requestedBytes > largestFreeBytes;
}

function isTooLarge(evidence: Evidence): boolean {
  const { limitKind, failure, requestedBytes, freeBytes, limitBytes } = evidence;
  if (limitKind === 'wasm') return true;
  if (requestedBytes !== null)
    return freeBytes === null ? requestedBytes > (limitBytes ?? Infinity) : wasShort(evidence);
  // The system refused the memory, or killed for it, with no lower limit in the way.
  if (limitKind === 'machine') return failure?.source !== 'native';
  return freeBytes !== null && limitBytes !== null && freeBytes < NEARLY_FULL * limitBytes;
}

/** Tensors that were set up once, outside the loop that failed, are blamed only as proven leaks where no other cause fits. */
function isLeak(evidence: Evidence): boolean {
  const { leaked, failure, inUseBytes } = evidence;
  if (!leaked || !wouldCover(leaked.bytes, evidence, inUseBytes)) return false;
  const isInLoop = leaked.isOngoing || failure === null || failure.growth !== null;
  return isInLoop || (leaked.isProven && !isFragmented(evidence));
}

export function causeOf(evidence: Evidence): OutOfMemory['cause'] {
  const { limitKind, failure, stepGrowth, othersBytes, limitBytes } = evidence;
  // No amount of free memory makes room for one block that is over the GPU's limit.
  if (failure?.source === 'gpu-limit') return 'too-large';
  // Tensors cannot be the cause here: they lie outside the V8 heap, and do not shorten the longest array.
  const isOfTensors = limitKind !== 'heap' && limitKind !== 'array';
  if (isOfTensors && isLeak(evidence)) return 'leak';
  const growth = failure?.growth;
  if (growth && (growth.now.elements > growth.before.elements || stepGrowth)) return 'larger-input';
  if (isFragmented(evidence)) return 'fragmentation';
  if (wasShort(evidence) && wouldCover(othersBytes, evidence, limitBytes)) return 'other-process';
  if (!isOfTensors || limitKind === 'address' || limitKind === 'cgroup') return 'host-limit';
  return isTooLarge(evidence) ? 'too-large' : 'unknown';
}
