/**
 * Figures read from outside the ledger at one moment, by gauge name. A gauge that was not read is absent.
 * A device's gauges are named `DEVICE/NAME` (`gpu:0/allocated`), and the process's have bare names (`rss`).
 */
export type Reading = Readonly<Record<string, number>>;

/** A point's gauge: allocated memory on all devices, read when the tensors were at or near their highest before it. */
export const ALLOCATED_AT_PEAK = 'allocatedAtPeak';

/** tfjs-node-gpu runs on the CPU, though the machine has a card. */
export interface Fallback {
  card: string | null;
  /** CUDA's libraries that TensorFlow could not load. */
  missingLibraries: string[];
}

export interface DeviceInfo {
  /** `cpu`, `gpu:0`, `wasm`. */
  device: string;
  /** The TF.js backend whose tensors live there. */
  backend: string;
  /** The name of the meter (see meters.ts) that the `allocated` gauge reads, or null where nothing can be read. */
  source: string | null;
  fallback?: Fallback;
}

export function gaugeOf(reading: Reading, device: string, name: string): number | null {
  return reading[`${device}/${name}`] ?? null;
}

/** The allocator's own peak, without what cuDNN's autotuning took. */
export function steadyPeakOf(reading: Reading, device: string): number | null {
  return gaugeOf(reading, device, 'steadyPeak') ?? gaugeOf(reading, device, 'peak');
}

/** A device's gauge summed over all devices, or null where none has it. */
export function totalOfGauge(reading: Reading, name: string): number | null {
  const ending = `/${name}`;
  let total: number | null = null;
  for (const gauge in reading) {
    if (gauge.endsWith(ending)) total = (total ?? 0) + (reading[gauge] ?? 0);
  }
  return total;
}

/** Allocated bytes over all devices, or null where none was read. */
export function totalAllocated(reading: Reading): number | null {
  return totalOfGauge(reading, 'allocated');
}
