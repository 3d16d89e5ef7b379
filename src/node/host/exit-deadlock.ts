import { nodeHeap } from './node-heap.js';

/**
 * For the end of a process that has worked hard. Node can hang there for good: it waits for a compiler thread, which
 * waits for a collection that only the main thread can make (nodejs/node#54918). A full collection releases such a
 * thread and leaves the others room. Node's own tests do the same.
 */
export function avoidExitDeadlock(): void {
  nodeHeap.collect();
}
