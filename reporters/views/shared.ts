// What the `--by` tables share.
import { printable } from '../../src/core/printable.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import { formatBytes, formatShare } from '../../src/core/units.js';

/** A dash in place of nothing leaves the figures that matter standing out. */
export function sizeCell(bytes: number | null): string {
  return bytes === null ? '' : bytes === 0 ? '-' : formatBytes(bytes);
}

export function shareCell(share: number): string {
  return formatShare(share, 1);
}

/** `the peak (step 2)`, `the end of step 7`. */
export function momentOf({ label, step }: Pick<Snapshot, 'label' | 'step'>): string {
  if (step !== null && (label === `step:${step}` || label === 'last')) return `the end of step ${step}`;
  if (label === 'exit') return label;
  const name = label === 'peak' ? 'the peak' : label === 'oom' ? 'the failure' : `snapshot ${printable(label)}`;
  return `${name}${step === null ? '' : ` (step ${step})`}`;
}

export function titleLine(by: string, snapshot: Snapshot, bytes: number): string {
  const isRounded = snapshot.devices.some(({ roundingBytes }) => roundingBytes);
  return `Tensors by ${by} at ${momentOf(snapshot)}: ${isRounded ? 'about ' : ''}${formatBytes(bytes)}`;
}

/** Blocks of lines, with an empty line between those that have any. */
export function paragraphs(...blocks: string[][]): string {
  return blocks.flatMap((lines) => (lines.length === 0 ? [] : `${lines.join('\n')}\n`)).join('\n');
}
