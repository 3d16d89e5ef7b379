// The causes, in the order in which they are tried. docs/out-of-memory.md gives these rules in words.
import { MIB } from '../units.js';
import type { OutOfMemory, PostMortem, Room } from './post-mortem.js';

export interface Evidence extends Room, Pick<PostMortem, 'failure' | 'step' | 'leaked' | 'stepGrowth'> {
  requestedBytes: number | null;
}

/** What the wasm runtime keeps in its heap beside the tensors, at the most. */
const WASM_RUNTIME_BYTES = 32 * MIB;
const NEARLY_FULL = 0.05;
const KERNEL_BLOCKS = 4;
/** Of the room that the process had. The least that others must hold to be blamed, by how much of the work is known. */
const OTHERS_SHARE = { early: 1 / 3, nearPeak: 1 / 10, known: 0 };
/** The second step is the first with the optimizer's state, so only the third repeats work that has fitted. */
const FIRST_REPEATED_STEP = 3;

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

function isFragmented({ limitKind, requestedBytes, freeBytes, largestFreeBytes, failure }: Evidence): boolean {
  if (requestedBytes === null || freeBytes === null) return false;
  // A kernel that is midway through its blocks may need another like this one.
  if (failure?.scratchBytes) return 2 * requestedBytes <= freeBytes;
  if (limitKind === 'wasm') return requestedBytes <= freeBytes - WASM_RUNTIME_BYTES;
  return largestFreeBytes !== null && requestedBytes <= freeBytes && requestedBytes > largestFreeBytes;
}

function isTooLarge(evidence: Evidence): boolean {
  const { limitKind, failure, requestedBytes, freeBytes, limitBytes } = evidence;
  if (limitKind === 'wasm' || failure?.isWorkspace) return true;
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

/** That others hold what this request lacked is not enough: the rest of the work must fit in what they hold too. */
function isOtherProcess(evidence: Evidence): boolean {
  const { failure, step, othersBytes, limitBytes } = evidence;
  if (!wasShort(evidence) || !wouldCover(othersBytes, evidence, limitBytes)) return false;
  const isNearPeak = failure?.phase === 'backward' || failure?.phase === 'update';
  const stage = (step ?? 0) >= FIRST_REPEATED_STEP ? 'known' : isNearPeak ? 'nearPeak' : 'early';
  return (othersBytes ?? 0) >= OTHERS_SHARE[stage] * (limitBytes ?? 0);
}

export function causeOf(evidence: Evidence): OutOfMemory['cause'] {
  const { limitKind, failure, stepGrowth } = evidence;
  // No amount of free memory makes room for one block that is over the GPU's limit.
  if (failure?.source === 'gpu-limit') return 'too-large';
  // Tensors cannot be the cause here: they lie outside the V8 heap, and do not shorten the longest array.
  const isOfTensors = limitKind !== 'heap' && limitKind !== 'array';
  if (isOfTensors && isLeak(evidence)) return 'leak';
  const growth = failure?.growth;
  if (growth && (growth.now.elements > growth.before.elements || stepGrowth)) return 'larger-input';
  if (isFragmented(evidence)) return 'fragmentation';
  if (isOtherProcess(evidence)) return 'other-process';
  if (!isOfTensors || limitKind === 'address' || limitKind === 'cgroup') return 'host-limit';
  return isTooLarge(evidence) ? 'too-large' : 'unknown';
}
