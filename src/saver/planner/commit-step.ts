import { MIB } from '../../core/units.js';

/** To keep the old values to the end is worth this much of peak. */
const SPARE_BYTES = 16 * MIB;

/** A variable's old value, which could be freed after this step: its new one is made, and its last reader has run. */
export interface OldValue {
  bytes: number;
  afterStep: number;
}

/**
 * The step after which an update lets go of its variables' old values, and so can no longer be undone. That is its last
 * step, unless keeping them so long would raise the peak by more than `SPARE_BYTES`. Then it is a step by which the run
 * has held more than it will need from there on, with its largest buffer to spare, so that what is left will fit.
 *
 * `bytesAt` leaves the old values out. Up to `freeBytes` the run stays under an earlier peak, so keeping them is free.
 */
export function commitStep(bytesAt: number[], olds: OldValue[], largestBytes: number, freeBytes: number): number {
  const freedAt = bytesAt.map(() => 0);
  for (const { bytes, afterStep } of olds) freedAt[afterStep] = (freedAt[afterStep] ?? 0) + bytes;
  let freed = olds.reduce((sum, { bytes }) => sum + bytes, 0);
  // What the steps after each one need, once the old values go.
  const neededAfter = bytesAt.map(() => Number.NEGATIVE_INFINITY);
  for (let step = bytesAt.length - 1; step > 0; step--) {
    freed -= freedAt[step] ?? 0;
    neededAfter[step - 1] = Math.max(neededAfter[step] as number, (bytesAt[step] as number) - freed);
  }
  let [step, highest] = [0, bytesAt[0] ?? 0];
  while (highest < (neededAfter[step] as number) + largestBytes) highest = Math.max(highest, bytesAt[++step] as number);
  highest = Math.max(highest, freeBytes);
  if (bytesAt.every((bytes) => bytes <= highest + SPARE_BYTES)) return bytesAt.length - 1;
  while ((bytesAt[step + 1] as number) <= highest) step++;
  return step;
}
