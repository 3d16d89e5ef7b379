// Each cause in plain words: its evidence, and what to try.
import type { LimitType, OutOfMemory, PostMortem } from '../../src/core/oom/post-mortem.js';
import { formatShape } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, MIB } from '../../src/core/units.js';
import { howToMakeRoom, PLAN, type Whereabouts } from './make-room.js';

export type Case = OutOfMemory & PostMortem & Whereabouts;

export interface Wording {
  title: string;
  evidence: string;
  advice: string;
}

export const LIMIT_NAMES: Record<LimitType, string> = {
  pool: "the allocator's pool",
  wasm: 'the wasm heap',
  gpu: "the GPU's memory",
  address: 'the address space that ulimit -v allows',
  cgroup: "the cgroup's memory limit",
  machine: "the machine's memory",
  heap: 'the V8 heap',
  array: 'the longest typed array that V8 makes',
};

/** With no more than this of the limit free, the pieces matter less than what takes the rest. */
const NEARLY_FULL = 0.1;

function leak({ leaked, requestedBytes, cwd }: Case): Wording {
  const where = leaked?.site ? ` from ${formatSite(leaked.site, cwd)}` : '';
  const what = leaked?.isProven ? 'had leaked' : 'had piled up, undisposed';
  const effect =
    requestedBytes === null ? 'That is most of what was in use.' : 'Without them the request would have fitted.';
  return {
    title: 'a leak',
    evidence: `${formatBytes(leaked?.bytes ?? null)} of tensors${where} ${what}. ${effect}`,
    advice: 'Dispose those tensors, or make them inside tf.tidy(). More memory or a smaller batch only delays this.',
  };
}

function largerInput({ failure, stepGrowth }: Case): Wording {
  const growth = failure?.growth;
  const evidence =
    growth && growth.now.elements > growth.before.elements
      ? `This op passed here before, with tensors of at most ${formatShape(growth.before.shape)}. This time it had ${formatShape(growth.now.shape)}.`
      : `Earlier steps passed here, and took at most ${formatBytes(stepGrowth?.beforeBytes ?? null)}. This one had come to ${formatBytes(stepGrowth?.nowBytes ?? null)}.`;
  return {
    title: 'a larger input',
    evidence,
    advice: `Cap or split the largest batches, images or sequences. ${PLAN}`,
  };
}

function fragmentation(found: Case): Wording {
  const { freeBytes, largestFreeBytes, limitBytes, failure } = found;
  const isNearlyFull = (freeBytes ?? Infinity) <= NEARLY_FULL * (limitBytes ?? 0);
  const piece =
    largestFreeBytes === null
      ? 'no one piece held the request'
      : `the largest piece was ${formatBytes(largestFreeBytes)}`;
  const growth = failure?.device?.startsWith('gpu')
    ? ' If TF_FORCE_GPU_ALLOW_GROWTH is set, unset it, so that the pool is one block.'
    : '';
  return {
    title: 'fragmentation',
    evidence: `${formatBytes(freeBytes)} was free, which is enough, but ${piece}.`,
    advice: isNearlyFull
      ? howToMakeRoom(found)
      : `Make long-lived tensors first, keep shapes the same from step to step, or split this op into smaller ones.${growth}`,
  };
}

function otherProcess({ othersBytes, limitKind, requestedBytes }: Case): Wording {
  const [place, tool] = limitKind === 'machine' ? ['the machine', 'top'] : ['the card', 'nvidia-smi'];
  const effect = requestedBytes === null ? '' : ', which covers what was missing';
  const elsewhere = limitKind === 'machine' ? '' : ', or choose another card with CUDA_VISIBLE_DEVICES';
  return {
    title: 'other processes',
    evidence: `Other processes held at least ${formatBytes(othersBytes)} of ${place}${effect}.`,
    advice: `Find them with ${tool} and stop them${elsewhere}.`,
  };
}

function hostLimit(found: Case): Wording {
  const { limitKind, limitBytes } = found;
  const larger = Math.ceil((2 * (limitBytes ?? 0)) / MIB);
  const advice: Partial<Record<LimitType, string>> = {
    heap: `Keep data in typed arrays or tensors, not in plain arrays and objects, or raise the limit: node --max-old-space-size=${larger}.`,
    array: 'Split the tensor into smaller ones.',
    address: 'Raise ulimit -v. It counts address space, of which Node reserves much that it never uses.',
    cgroup: `Give the container or the job more memory, or make the run smaller. ${howToMakeRoom(found)}`,
  };
  const evidence =
    limitKind === 'heap'
      ? 'Node reported that the V8 heap was full. It fills below its limit, which includes room for young objects.'
      : `The process met ${LIMIT_NAMES[limitKind]}, ${formatBytes(limitBytes)}.`;
  return {
    title: "a limit of the host's",
    evidence,
    advice: advice[limitKind] ?? '',
  };
}

function tooLarge(found: Case): Wording {
  const { requestedBytes, limitBytes, freeBytes, limitKind, failure } = found;
  let evidence = `The work did not fit in ${LIMIT_NAMES[limitKind]}.`;
  if (failure?.isWorkspace) {
    evidence = 'cuDNN had no algorithm for this convolution whose workspace fitted in what was free.';
  } else if (requestedBytes !== null && requestedBytes > (limitBytes ?? Infinity)) {
    evidence = `This one tensor is larger than all of ${LIMIT_NAMES[limitKind]}.`;
  } else if (requestedBytes !== null && requestedBytes > (freeBytes ?? Infinity)) {
    evidence = `The request is ${formatBytes(requestedBytes - (freeBytes ?? 0))} more than was free, and no leak accounts for that.`;
  } else if (failure?.scratchBytes) {
    evidence = "Beside the kernel's own blocks, no piece of the pool was left that held the request.";
  } else if (requestedBytes !== null && limitKind === 'pool') {
    evidence =
      'The op needed this on top of other blocks of its own. It freed those as it failed, so they count as free above.';
  }
  return { title: 'the work is too large', evidence, advice: howToMakeRoom(found) };
}

function unknown(found: Case): Wording {
  const { requestedBytes, limitBytes } = found;
  let evidence = 'By the readings, there was room for the request.';
  if (limitBytes === null) evidence = 'The allocator could not be read.';
  else if (requestedBytes === null) evidence = 'The error does not say how much was asked for.';
  return {
    title: 'cause unknown',
    evidence,
    advice: `See TensorFlow's own log above. ${howToMakeRoom(found)}`,
  };
}

const WORDINGS: Record<OutOfMemory['cause'], (found: Case) => Wording> = {
  leak,
  'larger-input': largerInput,
  fragmentation,
  'other-process': otherProcess,
  'host-limit': hostLimit,
  'too-large': tooLarge,
  unknown,
};

export function wordingOf(found: Case): Wording {
  return WORDINGS[found.cause](found);
}
