import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { createContext, runInNewContext, Script } from 'node:vm';
import type { Heap } from '../../tracker/host.js';

let collector: (() => void) | undefined;
let endJob: (() => void) | undefined;

/** `--expose-gc` is on only while one context of our own is made, so the program gains no `gc`. */
function findCollector(): () => void {
  if (runInNewContext('typeof gc') === 'function') return runInNewContext('gc');
  setFlagsFromString('--expose-gc');
  try {
    return runInNewContext('gc');
  } finally {
    setFlagsFromString('--no-expose-gc');
  }
}

/** V8 lets go of WeakRefs' targets whenever any queue of microtasks drains. This one is ours, and always empty. */
function makeJobEnder(): () => void {
  const context = createContext({}, { microtaskMode: 'afterEvaluate' });
  const nothing = new Script('');
  return () => nothing.runInContext(context);
}

export const nodeHeap: Heap = {
  collect() {
    collector ??= findCollector();
    collector();
  },
  releaseWeakTargets() {
    endJob ??= makeJobEnder();
    endJob();
  },
  read() {
    const { rss, heapTotal, heapUsed, arrayBuffers, external } = process.memoryUsage();
    const youngObjects = getHeapSpaceStatistics()
      .filter(({ space_name: name }) => name.startsWith('new_'))
      .reduce((bytes, space) => bytes + space.space_used_size, 0);
    return { objects: heapUsed, youngObjects, buffers: arrayBuffers, resident: rss - heapTotal - external };
  },
};
