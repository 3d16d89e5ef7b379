import { totalOf } from '../categories.js';
import type { Recording } from '../profile.js';
import { ALLOCATED_AT_PEAK, gaugeOf } from '../reading.js';
import type { LeakFinding } from './report.js';

/** Says how long each finding's device will last, with every finding on it growing as it has. */
export function addHeadroom(findings: readonly LeakFinding[], { latest, highest, timeline, devices }: Recording): void {
  const tensorPeak = timeline.reduce((most, { peak }) => Math.max(most, totalOf(peak)), 0);
  // These two peaks are sums over all devices, so they serve only where there is one.
  const overallPeak = devices.length === 1 ? Math.max(tensorPeak, highest[ALLOCATED_AT_PEAK] ?? 0) : 0;
  for (const { device, growth, evidence } of findings) {
    // The cpu backend's lost tensors are collected, and so never fill anything.
    if (evidence.lost > 0 && devices.some((info) => info.device === device && info.backend === 'cpu')) continue;
    const limitBytes = device === null ? null : gaugeOf(latest, device, 'limit');
    if (device === null || limitBytes === null || !growth) continue;
    const rate = findings
      .filter((other) => other.device === device && other.growth?.per === growth.per)
      .reduce((bytes, other) => bytes + (other.growth?.bytes ?? 0), 0);
    if (rate <= 0) continue;
    // It is the peak of a step that meets the limit first.
    const used = Math.max(overallPeak, ...['allocated', 'peak'].map((gauge) => gaugeOf(highest, device, gauge) ?? 0));
    growth.limitBytes = limitBytes;
    growth.left = Math.max(0, Math.floor((limitBytes - used) / rate));
  }
}
