import { getHeapStatistics } from 'node:v8';
import { Allowance } from './allowance.js';
import type { HostMemory } from './host-memory.js';
import type { Source } from './source.js';

const HOST_EVERY_MS = 1000;

/** The process's own gauges as the clock allows, and the host's once a second. What is not read is left out. */
export function hostSource(host: HostMemory): Source {
  const allowances = { cheap: new Allowance(0.002, 2), full: new Allowance(0.002, 4) };
  let nextHostMs = 0;
  return (reading, depth) => {
    const nowMs = performance.now();
    const allowance = depth === 'exact' ? null : allowances[depth];
    if (allowance && !allowance.isOpen(nowMs)) return;
    const heap = getHeapStatistics();
    reading.rss = process.memoryUsage.rss();
    reading.heapUsed = heap.used_heap_size;
    allowance?.spend(performance.now() - nowMs);

    // Most full readings are of a peak that the next one replaces, and never reach the capture.
    if (depth === 'full' || (depth === 'cheap' && nowMs < nextHostMs)) return;
    host.addUse(reading);
    if (depth === 'exact' || nextHostMs === 0) {
      host.addLimits(reading);
      reading.heapLimit = heap.heap_size_limit;
    }
    nextHostMs = nowMs + HOST_EVERY_MS;
  };
}
