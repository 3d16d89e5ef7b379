// The causes, in the order in which they are tried. docs/out-of-memory.md gives these rules in words.
import { MIB } from '../units.js';
import type { OutOfMemory, PostMortem, Room } from './post-mortem.js';

export interface Evidence extends Room, Pick<PostMortem, 'failure' | 'leaked' | 'stepGrowth'> {
  requestedBytes: number | null;
}

/** What the wasm runtime keeps in its heap beside the tensors, at the most. */
const WASM_RUNTIME_BYTES = 32 * MIB;
const NEARLY_FULL = 0.05;

/** How much more would have let the request through. Null where that is not known. */
function missingBytesOf({ requestedBytes, freeBytes, largestFreeBytes }: Evidence): number | null {
  if (requestedBytes === null || freeBytes === null) return null;
  if (requestedBytes > freeBytes) return requestedBytes - freeBytes;
  // Enough was free, in pieces. Less than the request itself is not sure to have joined them.
  return largestFreeBytes !== null && requestedBytes > largestFreeBytes ? requestedBytes : null;
}

/** Whether memory that was held for nothing would have been enough. With no figure for that, it must be half of all. */
function wouldCover(bytes: number | null, evidence: Evidence, wholeBytes: number | null): boolean {
  return bytes !== null && bytes >= (missingBytesOf(evidence) ?? (wholeBytes ?? Infinity) / 2);
}

function isFragmented({ limitKind, requestedBytes, freeBytes, largestFreeBytes }: Evidence): boolean {
  if (requestedBytes === null || freeBytes === null) return false;
  if (limitKind === 'wasm') return requestedBytes <= freeBytes - WASM_RUNTIME_BYTES;
  return largestFreeBytes !== null && requestedBytes <= freeBytes && requestedBytes > largestFreeBytes;
}

function isTooLarge({ limitKind, failure, requestedBytes, freeBytes, limitBytes }: Evidence): boolean {
  if (limitKind === 'wasm') return true;
  if (requestedBytes !== null) return requestedBytes > (freeBytes ?? limitBytes ?? Infinity);
  // The system refused the memory, or killed for it, with no lower limit in the way.
  if (limitKind === 'machine') return failure?.source !== 'native';
  return freeBytes !== null && limitBytes !== null && freeBytes < NEARLY_FULL * limitBytes;
}

/** Tensors that were set up once, before a request of another kind, are blamed only if leaked and nothing else is. */
function isLeak(evidence: Evidence): boolean {
  const { leaked, failure, inUseBytes } = evidence;
  if (!leaked || !wouldCover(leaked.bytes, evidence, inUseBytes)) return false;
  const isInLoop = leaked.isOngoing || failure === null || failure.growth !== null;
  return isInLoop || (leaked.isProven && !isFragmented(evidence));
}

export function causeOf(evidence: Evidence): OutOfMemory['cause'] {
  const { limitKind, failure, stepGrowth, othersBytes, limitBytes } = evidence;
  // Tensors take no room in the V8 heap, and none from the length of an array.
  const isOfTensors = limitKind !== 'heap' && limitKind !== 'array';
  if (isOfTensors && isLeak(evidence)) return 'leak';
  const growth = failure?.growth;
  if (growth && (growth.now.elements > growth.before.elements || stepGrowth)) return 'larger-input';
  if (isFragmented(evidence)) return 'fragmentation';
  if (wouldCover(othersBytes, evidence, limitBytes)) return 'other-process';
  if (!isOfTensors || limitKind === 'address' || limitKind === 'cgroup') return 'host-limit';
  return isTooLarge(evidence) ? 'too-large' : 'unknown';
}
