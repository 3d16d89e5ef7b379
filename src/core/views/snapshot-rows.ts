import type { Snapshot, TensorRow } from '../snapshot.js';

/** A snapshot's rows over all of its devices. */
export function tensorsOf(snapshot: Snapshot): TensorRow[] {
  return snapshot.devices.flatMap(({ tensors }) => tensors);
}

export function bytesOf(rows: readonly { bytes: number }[]): number {
  return rows.reduce((sum, { bytes }) => sum + bytes, 0);
}

export function shareOf(part: number, whole: number): number {
  return whole === 0 ? 0 : part / whole;
}
