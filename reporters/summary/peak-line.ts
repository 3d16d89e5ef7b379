import { totalOf } from '../../src/core/categories.js';
import { printable } from '../../src/core/printable.js';
import { allocatedPeakOf } from '../../src/core/process-memory.js';
import type { Recording } from '../../src/core/profile.js';
import { type DeviceInfo, gaugeOf } from '../../src/core/reading.js';
import { formatBytes, MIB } from '../../src/core/units.js';

interface Peak {
  bytes: number;
  basis: string;
  aside?: string;
}

function peakOf(info: DeviceInfo, recording: Recording): Peak[] {
  const { device, source } = info;
  const bytes = allocatedPeakOf(info, recording);
  if (bytes === null) return [];
  const tuningPeak = gaugeOf(recording.highest, device, 'peak');
  if (tuningPeak !== null) {
    const tuning = `While cuDNN's autotuning tried its algorithms, the peak was ${formatBytes(tuningPeak)}. That uses only what is free.`;
    return [{ bytes, basis: `the ${source}'s own peak`, aside: tuningPeak > bytes ? tuning : undefined }];
  }
  const isRise = Boolean(gaugeOf(recording.highest, device, 'base'));
  return [{ bytes, basis: `the highest reading of ${source}${isRise ? ', above its level at the first tensor' : ''}` }];
}

/** The summary's first line, and a second that says where its figure comes from. Of several devices, the fullest. */
export function renderPeakLine(recording: Recording): string {
  const { devices, timeline } = recording;
  const gpus = devices.filter(({ device }) => device.startsWith('gpu'));
  const shown = gpus.length > 0 ? gpus : devices;
  const peaks = shown.flatMap((info) =>
    peakOf(info, recording).map(
      ({ basis, ...peak }): Peak => ({
        ...peak,
        basis: shown.length > 1 ? `${basis} on ${info.device}, the fullest of ${shown.length} devices` : basis,
      }),
    ),
  );
  const { bytes, basis, aside } = peaks.sort((a, b) => b.bytes - a.bytes)[0] ?? {
    bytes: Math.max(0, ...timeline.map(({ peak }) => totalOf(peak))),
    basis: 'tensors alone: no allocator was read',
  };
  return `Peak ${gpus.length > 0 ? 'GPU' : 'CPU'} memory used: ${(bytes / MIB).toFixed(2)}MB\n  (${printable(basis)})\n${aside ? `  ${aside}\n` : ''}`;
}
