// Deaths that throw nothing. Memory is blamed only where Node or the kernel reports it as the cause.
import type { Reading } from '../reading.js';
import type { DeathRecord, RunEnd } from '../records.js';
import type { Room } from './post-mortem.js';
import { machineRoom } from './room.js';

/**
 * Whether the kernel has counted an OOM kill since `latest`, the process's last reading. That kill is taken to be
 * this one.
 */
function wasKilled({ reading }: DeathRecord, latest: Reading): boolean {
  const isSameGroup = reading.cgroupLimit === latest.cgroupLimit;
  return isSameGroup && (reading.oomKills ?? 0) > (latest.oomKills ?? Infinity);
}

export function diedOfMemory(death: DeathRecord, latest: Reading): boolean {
  return death.fullHeap !== null || wasKilled(death, latest);
}

/** Null where the evidence does not say that memory was the cause. `end` is null for a child of the program. */
export function roomAtDeath(death: DeathRecord, latest: Reading, end: RunEnd | null): Room | null {
  const unknown = { freeBytes: null, largestFreeBytes: null, othersBytes: null };
  const { fullHeap, reading } = death;
  if (fullHeap)
    return { ...unknown, limitKind: 'heap', inUseBytes: fullHeap.usedBytes, limitBytes: fullHeap.limitBytes };
  // An exit code says nothing here: a shell or npm may stand between the launcher and the process.
  if ((end?.signal ?? 'SIGKILL') !== 'SIGKILL' || !wasKilled(death, latest)) return null;
  const { cgroupLimit, cgroupPeak } = reading;
  // A group's count also rises when the whole machine runs out.
  if (cgroupLimit === undefined || (cgroupPeak ?? cgroupLimit) < 0.95 * cgroupLimit) return machineRoom(latest);
  return { ...unknown, limitKind: 'cgroup', inUseBytes: latest.rss ?? null, limitBytes: cgroupLimit };
}
