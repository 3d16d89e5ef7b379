import { CATEGORIES } from '../categories.js';
import { FOLDED_NAME } from '../memprofile-text.js';
import { type DeviceSnapshot, type Snapshot, type TensorRow, totalsOf } from '../snapshot.js';
import { isNameless, stableName } from './names.js';

/** The name of a diff's row for bytes that a report counts in its totals and does not list. */
export const UNLISTED_NAME = '(not listed)';

/** A row, with what it is matched by. */
export interface Entry {
  row: TensorRow;
  device: string;
  /** Without counters. Null where that leaves nothing to go by. */
  name: string | null;
  layer: string;
  shape: string;
  /** The last part of the path, which is the same in every checkout. */
  file: string;
  isMatched: boolean;
}

function memoized(compute: (text: string) => string): (text: string) => string {
  const known = new Map<string, string>();
  return (text) => {
    const result = known.get(text) ?? compute(text);
    known.set(text, result);
    return result;
  };
}

function unlistedRows({ tensors, categories, roundingBytes }: DeviceSnapshot): TensorRow[] {
  const listed = totalsOf(tensors).categories;
  const blank = { role: 'other', shape: [], dtype: null, count: 1, owner: null, op: null, layer: null } as const;
  return CATEGORIES.filter((category) => categories[category] > listed[category]).map((category) => ({
    ...blank,
    name: UNLISTED_NAME,
    category,
    bytes: categories[category] - listed[category],
    site: null,
    // It is the difference of two rounded sums.
    ...(roundingBytes !== undefined && { inferred: true, roundingBytes: 2 * roundingBytes }),
  }));
}

/** Whether a row stands for others, and so has no shape of its own. */
export function isRemainder({ name }: Pick<TensorRow, 'name'>): boolean {
  return name === FOLDED_NAME || name === UNLISTED_NAME;
}

/** Entries whose bytes add up to the snapshot's, even where it lacks rows. */
export function entriesOf(snapshot: Snapshot): Entry[] {
  const stableLayer = memoized(stableName);
  const baseName = memoized((file) => file.slice(Math.max(file.lastIndexOf('/'), file.lastIndexOf('\\')) + 1));
  return snapshot.devices.flatMap((device) =>
    [...device.tensors, ...unlistedRows(device)].map((row) => {
      const name = stableName(row.name);
      return {
        row,
        device: device.device,
        name: isNameless(name) ? null : name,
        layer: stableLayer(row.layer ?? ''),
        shape: row.shape.join(),
        file: baseName(row.site?.file ?? ''),
        isMatched: false,
      };
    }),
  );
}
