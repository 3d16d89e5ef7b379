import type { TensorRow } from '../snapshot.js';
import type { Candidate } from './candidates.js';
import type { BeforeAfter } from './diff.js';
import { forEachGroup, type Sides } from './groups.js';
import { compareNames, compareShapes, isNameless } from './names.js';
import type { Pass } from './passes.js';
import { traitOf } from './traits.js';

type Amount = Pick<TensorRow, 'count' | 'bytes' | 'roundingBytes'>;

/** pytorch_memlab also rounds each size up to a multiple of 512, which shows only against an exact size. */
const MAX_BLOCK_PADDING = 511;

export function isSameSize(a: Amount, b: Amount): boolean {
  const padding = (a.roundingBytes === undefined) === (b.roundingBytes === undefined) ? 0 : MAX_BLOCK_PADDING;
  return Math.abs(a.bytes - b.bytes) <= (a.roundingBytes ?? 0) + (b.roundingBytes ?? 0) + padding * a.count;
}

export function amountOf(candidates: Candidate[]): Amount {
  const sum: Amount = { count: 0, bytes: 0 };
  for (const { row } of candidates) {
    sum.count += row.count;
    sum.bytes += row.bytes;
    if (row.roundingBytes !== undefined) sum.roundingBytes = (sum.roundingBytes ?? 0) + row.roundingBytes;
  }
  return sum;
}

function bySize({ row: a }: Candidate, { row: b }: Candidate): number {
  return b.bytes - a.bytes || compareShapes(a.shape, b.shape);
}

/** Sorts rows without regard to their order in the file. Rows whose counters or lines all shifted stay in the same order. */
function byMaking(a: Candidate, b: Candidate): number {
  return (
    compareNames(a.row.layer ?? '', b.row.layer ?? '') ||
    compareNames(a.row.name, b.row.name) ||
    (a.row.site?.line ?? 0) - (b.row.site?.line ?? 0) ||
    bySize(a, b)
  );
}

function pairInOrder({ before, after }: Sides, take?: (before: Candidate, after: Candidate) => void): void {
  if (before.length > 1 || after.length > 1) {
    const isNumbered = isNameless(before[0]?.row.name ?? '');
    for (const side of [before, after]) side.sort(isNumbered ? (a, b) => bySize(a, b) || byMaking(a, b) : byMaking);
  }
  before.forEach((candidate, at) => {
    const partner = after[at];
    if (!partner) return;
    candidate.isMatched = true;
    partner.isMatched = true;
    take?.(candidate, partner);
  });
}

/** The same tensors may be split over rows in another way, so the group is first taken as a whole. */
function dropUnchanged(group: Sides): void {
  const [before, after] = [amountOf(group.before), amountOf(group.after)];
  if (before.count === after.count && isSameSize(before, after)) {
    for (const candidate of group.before) candidate.isMatched = true;
    for (const candidate of group.after) candidate.isMatched = true;
  } else if (group.before.length > 1 || group.after.length > 1) {
    forEachGroup(group, [traitOf(({ row }) => row.count), traitOf(({ row }) => row.bytes)], pairInOrder);
  }
}

/** Runs `passes` in turn. Gives the pairs that may differ, and the candidates that found no partner. */
export function match(sides: Sides, passes: Pass[]): { pairs: BeforeAfter<Candidate>[]; left: Sides } {
  const pairs: BeforeAfter<Candidate>[] = [];
  const takePairs = (group: Sides): void => pairInOrder(group, (before, after) => pairs.push({ before, after }));
  const isLeft = ({ isMatched }: Candidate): boolean => !isMatched;
  let left = sides;
  for (const { traits, takes } of passes) {
    if (left.before.length === 0 || left.after.length === 0) break;
    forEachGroup(left, traits, takes === 'same' ? dropUnchanged : takePairs);
    left = { before: left.before.filter(isLeft), after: left.after.filter(isLeft) };
  }
  return { pairs, left };
}
