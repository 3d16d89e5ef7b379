import type { TensorRow } from '../snapshot.js';
import type { BeforeAfter } from './diff.js';
import type { Entry } from './entries.js';
import { compareNames } from './names.js';
import type { Pass } from './passes.js';

export type Sides = BeforeAfter<Entry[]>;
type Amount = Pick<TensorRow, 'count' | 'bytes' | 'roundingBytes'>;

/** pytorch_memlab also rounds each size up to a multiple of 512, which shows only against an exact size. */
const MAX_BLOCK_PADDING = 511;

export function isSameSize(a: Amount, b: Amount): boolean {
  const padding = (a.roundingBytes === undefined) === (b.roundingBytes === undefined) ? 0 : MAX_BLOCK_PADDING;
  return Math.abs(a.bytes - b.bytes) <= (a.roundingBytes ?? 0) + (b.roundingBytes ?? 0) + padding * a.count;
}

export function amountOf(entries: Entry[]): Amount {
  const sum: Amount = { count: 0, bytes: 0 };
  for (const { row } of entries) {
    sum.count += row.count;
    sum.bytes += row.bytes;
    if (row.roundingBytes !== undefined) sum.roundingBytes = (sum.roundingBytes ?? 0) + row.roundingBytes;
  }
  return sum;
}

/** The groups of entries that share a key and have both sides. */
function groupsOf(sides: Sides, key: Pass['key']): Sides[] {
  const groups = new Map<string | null, Sides>();
  for (const entry of sides.before) {
    const name = key(entry);
    const group = groups.get(name);
    if (group) group.before.push(entry);
    else if (name !== null) groups.set(name, { before: [entry], after: [] });
  }
  if (groups.size > 0) for (const entry of sides.after) groups.get(key(entry))?.after.push(entry);
  return [...groups.values()].filter(({ after }) => after.length > 0);
}

/** An order that owes nothing to the order of the file. Shifted counters and lines keep theirs. */
function compareEntries(a: Entry, b: Entry): number {
  return (
    (a.name === null && b.name === null ? b.row.bytes - a.row.bytes || compareNames(a.shape, b.shape) : 0) ||
    compareNames(a.row.layer ?? '', b.row.layer ?? '') ||
    compareNames(a.row.name, b.row.name) ||
    (a.row.site?.line ?? 0) - (b.row.site?.line ?? 0) ||
    b.row.bytes - a.row.bytes ||
    compareNames(a.shape, b.shape)
  );
}

function pairsInOrder({ before, after }: Sides): BeforeAfter<Entry>[] {
  after.sort(compareEntries);
  return before.sort(compareEntries).flatMap((entry, at) => {
    const partner = after[at];
    if (!partner) return [];
    entry.isMatched = true;
    partner.isMatched = true;
    return { before: entry, after: partner };
  });
}

/** The same tensors may be split over rows in another way, so the group is first taken as a whole. */
function dropUnchanged(group: Sides): void {
  const [before, after] = [amountOf(group.before), amountOf(group.after)];
  if (before.count === after.count && isSameSize(before, after)) {
    for (const entry of group.before) entry.isMatched = true;
    for (const entry of group.after) entry.isMatched = true;
  } else if (group.before.length > 1 || group.after.length > 1) {
    for (const alike of groupsOf(group, ({ row }) => `${row.count} ${row.bytes}`)) pairsInOrder(alike);
  }
}

/** Runs `passes` in turn. Gives the pairs that may differ, and the entries that found no partner. */
export function match(sides: Sides, passes: Pass[]): { pairs: BeforeAfter<Entry>[]; left: Sides } {
  const pairs: BeforeAfter<Entry>[] = [];
  let left = sides;
  for (const { key, takes } of passes) {
    if (left.before.length === 0 || left.after.length === 0) break;
    for (const group of groupsOf(left, key)) {
      if (takes === 'same') dropUnchanged(group);
      else for (const pair of pairsInOrder(group)) pairs.push(pair);
    }
    const isLeft = ({ isMatched }: Entry): boolean => !isMatched;
    left = { before: left.before.filter(isLeft), after: left.after.filter(isLeft) };
  }
  return { pairs, left };
}
