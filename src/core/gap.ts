import { type DeviceInfo, gaugeOf, type Reading } from './reading.js';
import type { DeviceSnapshot } from './snapshot.js';

export type Gap = Pick<DeviceSnapshot, 'allocatedBytes' | 'allocatedSource' | 'gap' | 'beyond'>;

/** Splits the difference between a device's allocated memory and its tensors by cause. */
export function explainGap(info: DeviceInfo, tensorBytes: number, reading: Reading): Gap {
  const allocatedBytes = gaugeOf(reading, info.device, 'allocated');
  if (allocatedBytes === null) return { allocatedBytes, allocatedSource: null, gap: [], beyond: [] };
  const gap = [{ cause: 'unexplained', bytes: allocatedBytes - tensorBytes }];
  return { allocatedBytes, allocatedSource: info.source, gap, beyond: [] };
}
