// From allocated memory to the whole process. docs/gap.md says what each part means.
import { meterNamed } from './meters.js';
import type { Recording } from './profile.js';
import { ALLOCATED_AT_PEAK, type DeviceInfo, gaugeOf, steadyPeakOf } from './reading.js';
import { bytesOf, type GapPart } from './snapshot.js';

export interface ProcessMemory {
  /** The kernel's own figure for the most that was resident. */
  peakRssBytes: number;
  /** With the host's allocated memory at its highest, these add up to it. */
  parts: GapPart[];
  /** The one of them that malloc has been given back, and keeps. */
  keptBytes: number;
  /** Where the profiler trimmed malloc's heap: about what RSS would have reached otherwise. */
  untrimmedBytes: number | null;
}

/** The most that was allocated on a device, or null where nothing was read. */
export function allocatedPeakOf({ device }: DeviceInfo, { devices, highest }: Recording): number | null {
  const allocated = gaugeOf(highest, device, 'allocated');
  // The reading at the peak is a sum over all devices, so it serves only where there is one.
  const atPeak = devices.length === 1 ? highest[ALLOCATED_AT_PEAK] : undefined;
  return allocated === null ? null : Math.max(allocated, steadyPeakOf(highest, device) ?? atPeak ?? 0);
}

export function isOnHost({ device }: DeviceInfo): boolean {
  return !device.startsWith('gpu');
}

/** Null where the kernel's figure was not read: in a browser, in a dry run, and in a capture of the first release. */
export function processMemoryOf(recording: Recording): ProcessMemory | null {
  const { highest } = recording;
  if (highest.rssPeak === undefined) return null;
  const peakRssBytes = Math.max(highest.rssPeak, highest.rss ?? 0);
  const devices = recording.devices.filter(isOnHost);
  const sumOf = (figure: (info: DeviceInfo) => number | null): number =>
    devices.reduce((sum, info) => sum + (figure(info) ?? 0), 0);
  const gauge = (name: string): number => sumOf(({ device }) => gaugeOf(highest, device, name));
  // A meter of RSS has taken in all that the process gained after its first tensor.
  const readsRss = devices.some(({ source }) => meterNamed(source).name === 'RSS');
  const parts: GapPart[] = [
    { cause: 'the code of Node and TensorFlow', bytes: readsRss ? 0 : (highest.rssFile ?? 0) },
    { cause: "V8's heap", bytes: readsRss ? 0 : (highest.heapResident ?? 0) },
    { cause: 'held before the first tensor', bytes: gauge('base') },
  ];
  let leftBytes = peakRssBytes - sumOf((info) => allocatedPeakOf(info, recording)) - bytesOf(parts);
  // Each of these was at its highest at some other moment, so it counts only as far as RSS leaves room for it.
  const take = (cause: string, mostBytes: number): number => {
    const bytes = Math.max(0, Math.min(leftBytes, mostBytes));
    parts.push({ cause, bytes });
    leftBytes -= bytes;
    return bytes;
  };
  take('free in the pool', gauge('pool') - gauge('peak'));
  const keptBytes = take('freed, and kept by malloc', gauge('kept'));
  parts.push({ cause: leftBytes < 0 ? 'not resident at the same time' : 'other native memory', bytes: leftBytes });
  const untrimmedBytes = highest.trimmed ? peakRssBytes - keptBytes + gauge('kept') : null;
  return { peakRssBytes, parts: parts.filter(({ bytes }) => bytes !== 0), keptBytes, untrimmedBytes };
}
