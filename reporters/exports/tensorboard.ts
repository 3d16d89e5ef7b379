import { CATEGORIES, totalOf } from '../../src/core/categories.js';
import type { Recording } from '../../src/core/profile.js';
import { MIB } from '../../src/core/units.js';
import type { ScalarEvent } from './tensorboard-records.js';

/**
 * The timeline's scalars beyond step `afterStep`, in MiB. A run with no steps has its samples, by their number.
 * `GPUmem` or `CPUmem` is the step's highest reading of allocated memory, or the tensors' peak where nothing was read.
 */
export function scalarEvents({ run, devices, timeline }: Recording, afterStep: number): ScalarEvent[] {
  const tag = devices.some(({ device }) => device.startsWith('gpu')) ? 'GPUmem' : 'CPUmem';
  const tensorsTag = `${tag}/tensors`;
  const categoryTags = CATEGORIES.map((category) => [`${tag}/${category}`, category] as const);
  const hasSteps = (timeline.at(-1)?.step ?? 0) > 0;
  const startMs = Date.parse(run.startedAt);
  const events: ScalarEvent[] = [];
  let samples = 0;
  for (const { kind, step: lastStep, covers, timeMs, peak, maxAllocatedBytes } of timeline) {
    samples += covers;
    const step = hasSteps ? lastStep : samples;
    if (step <= afterStep || (hasSteps && kind === 'sample')) continue;
    const values: ScalarEvent['values'] = categoryTags.map(([name, category]) => [name, peak[category] / MIB]);
    values.push([tensorsTag, totalOf(peak) / MIB], [tag, (maxAllocatedBytes ?? totalOf(peak)) / MIB]);
    events.push({ wallTime: (startMs + timeMs) / 1000, step, values });
  }
  return events;
}
