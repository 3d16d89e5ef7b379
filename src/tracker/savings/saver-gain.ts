import type { KernelBatch, Saving } from '../../core/savings/evidence.js';
import type { Site } from '../../core/source-lines.js';
import type { KeptBatch } from './kernel-log.js';

/**
 * What the memory saver would take off the peak. `plan` gives the tensors' peak in a batch that the saver runs, and
 * `floorBytes` is the most that they have come to where it puts nothing off.
 */
export function saverGain(
  batches: readonly KeptBatch[],
  plan: (batch: KernelBatch) => number,
  { floorBytes, peakBytes, site }: { floorBytes: number; peakBytes: number; site: Site | null },
): Saving {
  let peakAfterBytes = floorBytes;
  for (const batch of batches.toSorted((a, b) => b.peakBytes - a.peakBytes)) {
    if (batch.peakBytes <= peakAfterBytes) break;
    batch.savedPeakBytes ??= Math.min(batch.peakBytes, plan(batch));
    peakAfterBytes = Math.max(peakAfterBytes, batch.savedPeakBytes);
  }
  return {
    kind: 'save-memory',
    bytes: peakBytes - peakAfterBytes,
    peakAfterBytes,
    site,
    tensors: null,
    lastRead: null,
  };
}
