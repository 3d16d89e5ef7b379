import type { TrackerHost } from '../../tracker/host.js';
import { StackReader } from '../../tracker/stacks/stack-reader.js';
import { loadedPackages } from '../loaded-packages.js';
import { siteInStackOf } from './error-site.js';
import { nodeHeap } from './node-heap.js';
import { NodeStacks } from './node-stacks.js';
import { PromiseCallers } from './promise-callers.js';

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
