import { CATEGORIES } from '../categories.js';
import { FOLDED_NAME } from '../memprofile-text.js';
import { bytesOf, type DeviceSnapshot, type Snapshot, type TensorRow, totalsOf } from '../snapshot.js';

/** The name of a diff's row for bytes that a report counts in its totals and does not list. */
const UNLISTED_NAME = '(not listed)';

/** Numbers that stand for a name, with its counters and without. */
export interface NameIds {
  spelled: number;
  stable: number;
}

/** A row that is looking for its match on the other side. */
export interface Candidate {
  row: TensorRow;
  device: string;
  isMatched: boolean;
  nameIds: NameIds | null;
  layerIds: NameIds | null;
}

function unlistedRows({ tensors, tensorBytes, categories, roundingBytes }: DeviceSnapshot): TensorRow[] {
  if (bytesOf(tensors) === tensorBytes) return [];
  const listed = totalsOf(tensors).categories;
  const blank = { role: 'other', shape: [], dtype: null, count: 1, owner: null, op: null, layer: null } as const;
  return CATEGORIES.filter((category) => categories[category] > listed[category]).map((category) => ({
    ...blank,
    name: UNLISTED_NAME,
    category,
    bytes: categories[category] - listed[category],
    site: null,
    // These bytes are the difference of two rounded sums, so they may be off by both roundings.
    ...(roundingBytes !== undefined && { inferred: true, roundingBytes: 2 * roundingBytes }),
  }));
}

/** Whether a row stands for others, and so has no shape of its own. */
export function isRemainder({ name }: Pick<TensorRow, 'name'>): boolean {
  return name === FOLDED_NAME || name === UNLISTED_NAME;
}

/** Candidates whose bytes add up to the snapshot's, even where it lacks rows. */
export function candidatesOf(snapshot: Snapshot): Candidate[] {
  const candidates: Candidate[] = [];
  for (const device of snapshot.devices) {
    for (const row of device.tensors.concat(unlistedRows(device))) {
      candidates.push({ row, device: device.device, isMatched: false, nameIds: null, layerIds: null });
    }
  }
  return candidates;
}
