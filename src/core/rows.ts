import { explainGap } from './gap.js';
import type { Kind, KindCounts } from './live-set.js';
import type { DeviceInfo, Reading } from './reading.js';
import { type DeviceSnapshot, type TensorRow, totalsOf } from './snapshot.js';
import { type Site, userFrameOf } from './source-lines.js';

export function siteOf(kind: Kind): Site | null {
  const frame = userFrameOf(kind.stack);
  if (!frame) return null;
  return kind.inferred
    ? { file: frame.file, line: frame.line, inferred: true }
    : { file: frame.file, line: frame.line };
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Folds like kinds into rows, largest first. A row's line is inferred if that of any of its tensors is. */
export function rowsOf(counts: Iterable<[Kind, number]>): TensorRow[] {
  const rows = new Map<string, TensorRow>();
  for (const [kind, count] of counts) {
    const { name, category, role, shape, dtype, owner, op, layer, stack } = kind;
    const site = siteOf(kind);
    const bytes = kind.bytes * count;
    const part = { stack, count, bytes, ...(kind.forwardSite && { forwardSite: kind.forwardSite }) };
    const key = [name, category, role, shape, dtype, kind.bytes, owner, op, layer, site?.file, site?.line].join('\0');
    const row = rows.get(key);
    if (row) {
      row.count += count;
      row.bytes += bytes;
      row.stacks?.push(part);
      if (site?.inferred) row.site = site;
    } else {
      const stacks = [part];
      rows.set(key, { name, category, role, shape, dtype, count, bytes, owner, op, layer, site, stacks });
    }
  }
  return [...rows].sort(([keyA, a], [keyB, b]) => b.bytes - a.bytes || compareText(keyA, keyB)).map(([, row]) => row);
}

export function deviceSnapshots(
  counts: KindCounts,
  reading: Reading,
  devices: readonly DeviceInfo[],
): DeviceSnapshot[] {
  return devices.map((info) => {
    const tensors = rowsOf([...counts].filter(([kind]) => kind.device === info.device));
    const totals = totalsOf(tensors);
    return { device: info.device, ...totals, ...explainGap(info, totals.tensorBytes, reading), tensors };
  });
}
