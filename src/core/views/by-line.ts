import type { Profile } from '../profile.js';
import { bytesOf, type Snapshot, tensorsOf } from '../snapshot.js';
import { shareOf } from '../units.js';

export interface LineFigures {
  file: string;
  line: number;
  /** The new buffers of the whole run, and their bytes. These and `peakBytes` are null without the capture. */
  buffers: number | null;
  allocatedBytes: number | null;
  /** All tensors, at their highest while one of the line's ops ran. Null too for a line that ran none. */
  peakBytes: number | null;
  /** What it made that is alive in the snapshot. */
  heldTensors: number;
  heldBytes: number;
  /** What other lines hold for its sake: its ops' gradients, and the passes of a layer that it added. */
  causedBytes: number;
  /** The part of `heldBytes` that it holds for other lines' sake. */
  lentBytes: number;
  /** Of the snapshot's tensors, from 0 to 1. */
  share: number;
  /** Some of what it holds had its line carried over from a like call. */
  inferred: boolean;
}

export interface LineView {
  /** By file, then by line. With `withoutLineBytes`, what they hold adds up to `totalBytes`. */
  lines: LineFigures[];
  withoutLineBytes: number;
  totalBytes: number;
}

export function lineView({ recording }: Profile, snapshot: Snapshot): LineView {
  const rows = tensorsOf(snapshot);
  const totalBytes = bytesOf(rows);
  const lines = new Map<string, LineFigures>();
  const figuresAt = (file: string, line: number): LineFigures => {
    const none = recording ? 0 : null;
    const figures = lines.get(`${line}:${file}`) ?? {
      ...{ file, line, buffers: none, allocatedBytes: none, peakBytes: null },
      ...{ heldTensors: 0, heldBytes: 0, causedBytes: 0, lentBytes: 0, share: 0, inferred: false },
    };
    lines.set(`${line}:${file}`, figures);
    return figures;
  };
  for (const { file, line, buffers, allocatedBytes, peakBytes } of recording?.lines ?? []) {
    Object.assign(figuresAt(file, line), { buffers, allocatedBytes, peakBytes });
  }
  for (const { site, count, bytes, stacks = [] } of rows) {
    if (!site) continue;
    const figures = figuresAt(site.file, site.line);
    for (const { forwardSite, bytes: partBytes } of stacks) {
      if (!forwardSite || partBytes === 0) continue;
      figuresAt(forwardSite.file, forwardSite.line).causedBytes += partBytes;
      figures.lentBytes += partBytes;
    }
    figures.heldTensors += count;
    figures.heldBytes += bytes;
    figures.share = shareOf(figures.heldBytes, totalBytes);
    figures.inferred ||= site.inferred === true && bytes > 0;
  }
  return {
    lines: [...lines.values()].sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1)),
    withoutLineBytes: bytesOf(rows.filter(({ site }) => !site)),
    totalBytes,
  };
}
