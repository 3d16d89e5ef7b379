import { inspect } from 'node:util';
import { GCProfiler, getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { createContext, runInNewContext, Script } from 'node:vm';
import type { Heap, IsCollected } from '../../tracker/host.js';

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

/** With `showHidden`, `inspect` says how many entries a WeakSet has left. It need not look at them. */
function describe(set: WeakSet<object>): string {
  return inspect(set, { showHidden: true, maxArrayLength: 0 });
}

const EMPTY = describe(new WeakSet());

/**
 * Only a full collection clears a WeakRef, and a server may go minutes without one. A WeakSet also loses its entry to a
 * minor collection, and does not hold it until the end of the job. So a normal run need force nothing.
 */
function watchInWeakSet(object: object): IsCollected {
  const set = new WeakSet([object]);
  return () => describe(set) === EMPTY;
}

/** Node tells observers of a collection only once the program yields, and a loop may never do so. */
function watchCollections(): () => number | null {
  const profiler = new GCProfiler();
  profiler.start();
  return () => {
    const collections = profiler.stop().statistics;
    const at = collections.findLastIndex(({ gcType }) => gcType === 'MarkSweepCompact');
    const after = collections.slice(at).map(({ afterGC }) => afterGC.heapStatistics);
    if (at === -1 || !after[0]) return null;
    // Dead buffers are freed a little later, on another thread.
    const { external, arrayBuffers } = process.memoryUsage();
    const leastExternal = after.reduce((least, { externalMemory }) => Math.min(least, externalMemory), external);
    return after[0].usedHeapSize + Math.max(0, arrayBuffers - (external - leastExternal));
  };
}

export const nodeHeap: Heap = {
  watchCollections,
  // Where `inspect` does not look inside, everything would seem to have been collected.
  watch: watchInWeakSet(globalThis)() ? undefined : watchInWeakSet,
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
