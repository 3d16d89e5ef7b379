import type { GpuCopies } from '../core/probe.js';
import type { GaugeReader } from './gauges.js';
import { PacedReading } from './paced-reading.js';
import type { Pool } from './tf-allocators.js';

/** The gauges of one BFC allocator. Its counters are read every time, and its chunk map within a time budget. */
export function poolReader(device: string, pool: Pool, hostLimitBytes = Infinity): GaugeReader {
  const maps = new PacedReading(() => pool.chunkMap(), { usual: 0.02, pressed: 0.08 });
  const name = (gauge: string): string => `${device}/${gauge}`;
  const [allocated, peak, limit] = [name('allocated'), name('peak'), name('limit')];
  const [padding, requested, mapCarried] = [name('padding'), name('requested'), name('mapCarried')];
  const [poolSize, largestFree] = [name('pool'), name('largestFree')];
  return (reading, depth, heldBytes) => {
    const stats = pool.stats();
    reading[allocated] = stats.inUseBytes;
    const map = maps.at(depth, heldBytes);
    const { inUseBytes, requestedBytes, poolBytes, largestFreeBytes } = map.value;
    reading[padding] = inUseBytes - requestedBytes;
    // Between two readings of the chunk map, the bytes requested for anything but tensors are assumed not to change.
    reading[requested] = requestedBytes + (heldBytes - map.heldBytes);
    reading[mapCarried] = Number(map.carried);
    reading[largestFree] = largestFreeBytes;
    reading[poolSize] = poolBytes;
    reading[peak] = stats.peakBytes;
    if (depth !== 'cheap' && stats.limitBytes !== null) reading[limit] = Math.min(stats.limitBytes, hostLimitBytes);
    return 0;
  };
}

/** Ops run on the first GPU, so it holds the tensors. Arrays are uploaded to the last, which keeps a copy of each. */
export function gpuPoolReader(pool: Pool, at: number, count: number, copies: GpuCopies | undefined): GaugeReader {
  const read = poolReader(`gpu:${at}`, pool);
  const name = (gauge: string): string => `gpu:${at}/${gauge}`;
  const [copied, padding, allocated, requested] = [
    name('copies'),
    name('padding'),
    name('allocated'),
    name('requested'),
  ];
  return (reading, depth, heldBytes) => {
    const { ofHostBytes = 0, uploadedBytes = 0 } = copies ?? {};
    const copiedBytes = at === 0 ? ofHostBytes : at === count - 1 ? uploadedBytes : 0;
    reading[copied] = copiedBytes;
    const untilMs = read(reading, depth, copiedBytes + (at === 0 ? heldBytes : 0));
    // In a pool of one block, the same tensors land in other holes in each step, so an earlier padding does not hold.
    reading[padding] = Math.max(0, (reading[allocated] ?? 0) - (reading[requested] ?? 0));
    return untilMs;
  };
}

/** A block below this share of the free bytes can fail only if they are split into hundreds of equal fragments. */
const WORTH_A_MAP = 1 / 256;

/** Whether a block is sure not to fit: no free chunk holds it, and the pool cannot grow by that much. */
export function poolLacksRoom(pool: Pool, bytes: number, systemRoomBytes: number): boolean {
  const { inUseBytes, limitBytes } = pool.stats();
  if (limitBytes === null || bytes < Math.min(limitBytes - inUseBytes, systemRoomBytes) * WORTH_A_MAP) return false;
  const { poolBytes, largestFreeBytes } = pool.chunkMap();
  return bytes > Math.max(largestFreeBytes, Math.min(limitBytes - poolBytes, systemRoomBytes));
}
