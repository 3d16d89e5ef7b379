import type { TrackerHost } from '../../tracker/host.js';
import { StackReader } from '../../tracker/stacks/stack-reader.js';
import { programModules } from '../load.js';
import { siteInStackOf } from './error-site.js';
import { nodeHeap } from './node-heap.js';
import { NodeStacks } from './node-stacks.js';
import { PromiseCallers } from './promise-callers.js';

const TFJS_MAIN = /[\\/]@tensorflow[\\/]tfjs(?:-core|-layers|-converter|-node|-node-gpu)?[\\/]dist[\\/][^\\/]+$/;

/** TF.js's packages are CommonJS, so they are in this cache however they were imported. */
function loadedPackages(): object[] {
  const cache = programModules();
  return Object.keys(cache).flatMap((file) => (TFJS_MAIN.test(file) ? [Object(cache[file]?.exports)] : []));
}

export function nodeHost(
  parts: Pick<TrackerHost, 'emit' | 'probe' | 'onFault' | 'thorough' | 'followsRepeats'>,
): TrackerHost {
  const stacks = new StackReader(new NodeStacks());
  return {
    ...parts,
    now: () => performance.now(),
    captureFrames: () => stacks.capture(),
    isAsyncFunction: (frame) => stacks.isAsyncFunction(frame),
    siteInStackOf,
    callers: new PromiseCallers(stacks, parts.thorough),
    heap: nodeHeap,
    loadedPackages,
  };
}
