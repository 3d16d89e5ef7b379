import { totalOf } from '../categories.js';
import type { Recording } from '../profile.js';
import { ALLOCATED_AT_PEAK, gaugeOf, steadyPeakOf } from '../reading.js';
import type { LeakFinding } from './report.js';

const HOST = 'host';

/** The memory that a finding fills. Only a pool has a limit that tensors on the host do not count against. */
function placeOf({ device, isOnHost }: LeakFinding, { highest }: Recording): string | null {
  return isOnHost && device !== null && gaugeOf(highest, device, 'peak') !== null ? HOST : device;
}

/** It is the peak of a step that meets the limit first. Autotuning takes only what is free, so it is left out. */
function roomOf(place: string, recording: Recording): { limitBytes: number | null; usedBytes: number } {
  const { latest, highest, timeline, devices } = recording;
  if (place === HOST)
    return { limitBytes: latest.cgroupLimit ?? latest.machineTotal ?? null, usedBytes: highest.rss ?? 0 };
  const ownPeak = steadyPeakOf(highest, place);
  const tensorPeak = timeline.reduce((most, { peak }) => Math.max(most, totalOf(peak)), 0);
  // These two peaks are sums over all devices, so they serve only where there is one.
  const overallPeak = devices.length === 1 ? Math.max(tensorPeak, highest[ALLOCATED_AT_PEAK] ?? 0) : 0;
  const usedBytes = Math.max(ownPeak ?? overallPeak, gaugeOf(highest, place, 'allocated') ?? 0);
  return { limitBytes: gaugeOf(latest, place, 'limit'), usedBytes };
}

/** Says how long each finding's device will last, with every finding on it growing as it has. */
export function addHeadroom(findings: readonly LeakFinding[], recording: Recording): void {
  for (const finding of findings) {
    const { device, growth, evidence } = finding;
    // The cpu backend's lost tensors are collected, and so never fill anything.
    if (evidence.lost > 0 && recording.devices.some((info) => info.device === device && info.backend === 'cpu'))
      continue;
    const place = placeOf(finding, recording);
    if (place === null || !growth) continue;
    const { limitBytes, usedBytes } = roomOf(place, recording);
    const rate = findings
      .filter((other) => placeOf(other, recording) === place && other.growth?.per === growth.per)
      .reduce((bytes, other) => bytes + (other.growth?.bytes ?? 0), 0);
    if (limitBytes === null || rate <= 0) continue;
    growth.limitBytes = limitBytes;
    growth.left = Math.max(0, Math.floor((limitBytes - usedBytes) / rate));
    if (place === HOST) growth.isHostLimit = true;
  }
}
