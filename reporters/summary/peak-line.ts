import { totalOf } from '../../src/core/categories.js';
import { printable } from '../../src/core/printable.js';
import type { Recording } from '../../src/core/profile.js';
import { ALLOCATED_AT_PEAK, type DeviceInfo, gaugeOf, type Reading, steadyPeakOf } from '../../src/core/reading.js';
import { formatBytes, MIB } from '../../src/core/units.js';

interface Peak {
  bytes: number;
  basis: string;
  aside?: string;
}

function peakOf({ device, source }: DeviceInfo, highest: Reading, isAlone: boolean): Peak[] {
  const allocated = gaugeOf(highest, device, 'allocated');
  const peak = steadyPeakOf(highest, device);
  if (allocated === null) return [];
  if (peak !== null) {
    const tuningPeak = gaugeOf(highest, device, 'peak') ?? peak;
    const tuning = `While cuDNN's autotuning tried its algorithms, the peak was ${formatBytes(tuningPeak)}. That uses only what is free.`;
    return [
      {
        bytes: Math.max(peak, allocated),
        basis: `the ${source}'s own peak`,
        aside: tuningPeak > peak ? tuning : undefined,
      },
    ];
  }
  // The reading at the peak is a sum over all devices, so it serves only where there is one.
  const atPeak = isAlone ? (highest[ALLOCATED_AT_PEAK] ?? 0) : 0;
  const isRise = Boolean(gaugeOf(highest, device, 'base'));
  return [
    {
      bytes: Math.max(allocated, atPeak),
      basis: `the highest reading of ${source}${isRise ? ', above its level at the first tensor' : ''}`,
    },
  ];
}

/** The summary's first line, and a second that says where its figure comes from. Of several devices, the fullest. */
export function renderPeakLine({ devices, highest, timeline }: Recording): string {
  const gpus = devices.filter(({ device }) => device.startsWith('gpu'));
  const shown = gpus.length > 0 ? gpus : devices;
  const peaks = shown.flatMap((info) =>
    peakOf(info, highest, devices.length === 1).map(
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
