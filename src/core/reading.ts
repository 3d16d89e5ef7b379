/**
 * Figures read from outside the ledger at one moment, by gauge name. A gauge that was not read is absent.
 * A device's gauges are named `DEVICE/NAME` (`gpu:0/allocated`), and the process's have bare names (`rss`).
 */
export type Reading = Readonly<Record<string, number>>;

/** A point's gauge: allocated memory on all devices, read when the tensors were at or near their highest before it. */
export const ALLOCATED_AT_PEAK = 'allocatedAtPeak';

export interface DeviceInfo {
  /** `cpu`, `gpu:0`, `wasm`. */
  device: string;
  /** The TF.js backend whose tensors live there. */
  backend: string;
  /** The name of the meter (see meters.ts) that the `allocated` gauge reads, or null where nothing can be read. */
  source: string | null;
}

export function gaugeOf(reading: Reading, device: string, name: string): number | null {
  return reading[`${device}/${name}`] ?? null;
}

/** Allocated bytes over all devices, or null where none was read. */
export function totalAllocated(reading: Reading): number | null {
  let total: number | null = null;
  for (const gauge in reading) {
    if (gauge.endsWith('/allocated')) total = (total ?? 0) + (reading[gauge] ?? 0);
  }
  return total;
}
