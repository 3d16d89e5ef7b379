import type { Probe, ReadingDepth } from '../../core/probe.js';
import type { Reading } from '../../core/reading.js';
import type { FastPath } from '../fast-path.js';
import { heldBytesOf, type Ledger, type OffDevice } from '../ledger/ledger.js';

/** The probe's gauges, and beside them the tensors' bytes that are off their device. */
export function readMemory(probe: Probe, depth: ReadingDepth, tensorBytes: number, offDevice: OffDevice[]): Reading {
  const reading = probe.read(depth, heldBytesOf(tensorBytes, offDevice));
  for (const { gauge, bytes } of offDevice) reading[gauge] = bytes;
  return reading;
}

export type Read = (depth: ReadingDepth) => Reading;

/** Reads memory as of the ledger, which in a replay is the past. */
export function ledgerReader(probe: Probe, ledger: Ledger, fastPath: FastPath): Read {
  return (depth) => {
    if (fastPath.isReplaying) return fastPath.replayedReading();
    const reading = readMemory(probe, depth, ledger.bytes, ledger.offDevice);
    // A deeper reading marks a new high, which no later step repeats.
    if (depth === 'cheap') fastPath.noteReading(reading);
    else fastPath.catchUp();
    return reading;
  };
}
