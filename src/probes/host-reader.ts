import { getHeapStatistics } from 'node:v8';
import { MIB } from '../core/units.js';
import type { GaugeReader } from './gauges.js';
import type { HostMemory } from './host-memory.js';
import { PacedReading } from './paced-reading.js';
import { TimeBudget } from './time-budget.js';

const HOST_EVERY_MS = 1000;

/** Reads the process's gauges within a time budget, and the host's once a second. A gauge that is not read is left out. */
export function hostReader(host: HostMemory): GaugeReader {
  const budget = new TimeBudget(0.0005, 1);
  const pacedRss = new PacedReading(() => process.memoryUsage.rss(), {
    usual: 0.05,
    pressed: 0.05,
    negligibleBytes: MIB,
  });
  let nextHostMs = 0;
  return (reading, depth, heldBytes) => {
    // Most full readings are taken at a peak that a higher one soon replaces, so they get only the gauges of a snapshot.
    if (depth === 'full') {
      const { value, carried } = pacedRss.at(depth, heldBytes);
      reading.rss = value;
      if (carried) reading.rssCarried = 1;
      return 0;
    }
    const nowMs = performance.now();
    if (depth === 'cheap' && !budget.isOpen(nowMs)) return budget.opensAtMs;
    const heap = getHeapStatistics();
    reading.rss = process.memoryUsage.rss();
    reading.heapUsed = heap.used_heap_size;
    if (depth === 'cheap') {
      budget.spend(performance.now() - nowMs);
      if (nowMs < nextHostMs) return 0;
    }
    host.addUse(reading);
    host.addResident(reading);
    reading.heapResident = heap.total_physical_size;
    if (depth === 'exact' || nextHostMs === 0) {
      host.addLimits(reading);
      reading.heapLimit = heap.heap_size_limit;
    }
    // An exact reading may be for the leak watch alone, and never reach the capture.
    if (depth === 'cheap') nextHostMs = nowMs + HOST_EVERY_MS;
    return 0;
  };
}
