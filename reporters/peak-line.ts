import { totalOf } from '../src/core/categories.js';
import type { Recording } from '../src/core/profile.js';
import { gaugeOf } from '../src/core/reading.js';
import { MIB } from '../src/core/units.js';

/** The summary's first line, and a second that says where its figure comes from. */
export function renderPeakLine({ devices, highest, timeline }: Recording): string {
  const gpus = devices.filter(({ device }) => device.startsWith('gpu'));
  const shown = gpus.length > 0 ? gpus : devices;
  const read = shown.flatMap(({ device }) => gaugeOf(highest, device, 'allocated') ?? []);
  const tensorPeak = Math.max(0, ...timeline.map(({ peak }) => totalOf(peak)));
  const bytes = read.length > 0 ? Math.max(...read) : tensorPeak;
  const basis = read.length > 0 ? `the highest reading of ${shown[0]?.source}` : 'tensors alone: no allocator was read';
  return `Peak ${gpus.length > 0 ? 'GPU' : 'CPU'} memory used: ${(bytes / MIB).toFixed(2)}MB\n  (${basis})\n`;
}
