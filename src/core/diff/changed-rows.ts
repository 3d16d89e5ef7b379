import { CATEGORIES } from '../categories.js';
import { FOLDED_NAME } from '../memprofile-text.js';
import type { Snapshot } from '../snapshot.js';
import { shortPath } from '../source-lines.js';
import { type Candidate, candidatesOf, isRemainder } from './candidates.js';
import type { BeforeAfter, DiffRow } from './diff.js';
import type { Sides } from './groups.js';
import { amountOf, isSameSize, match } from './match.js';
import { compareNames, compareShapes } from './names.js';
import { passesFor } from './passes.js';

type Folders = BeforeAfter<string | undefined>;

function rowOf(before: Candidate | null, after: Candidate | null, folders: Folders): DiffRow[] {
  const shown = after ?? before;
  if (!shown) return [];
  const { name, category, shape, dtype, owner, layer, site, inferred } = shown.row;
  const was = before && after ? before.row : null;
  const row: DiffRow = {
    name,
    category,
    shape,
    change: was ? 'changed' : after ? 'added' : 'removed',
    bytes: { before: before?.row.bytes ?? 0, after: after?.row.bytes ?? 0 },
    count: { before: before?.row.count ?? 0, after: after?.row.count ?? 0 },
    device: shown.device,
    dtype,
    owner,
    layer,
    site: site && { ...site, file: shortPath(site.file, after ? folders.after : folders.before) },
    inferred: inferred ?? false,
    was: was && { name: was.name, category: was.category, shape: was.shape, dtype: was.dtype },
  };
  return [row];
}

function differs({ before, after }: BeforeAfter<Candidate>): boolean {
  const [a, b] = [before.row, after.row];
  if (a.count !== b.count || !isSameSize(a, b)) return true;
  const isRetyped = a.dtype !== null && b.dtype !== null && a.dtype !== b.dtype;
  return b.bytes > 0 && (compareShapes(a.shape, b.shape) !== 0 || a.category !== b.category || isRetyped);
}

/** The most bytes that a row inside a side's folded rows can have, or -1 where nothing is folded. */
function foldingThreshold(candidates: Candidate[]): number {
  const devices = new Set(candidates.filter(({ row }) => row.name === FOLDED_NAME).map(({ device }) => device));
  const smallestListedOn = (device: string): number =>
    candidates.reduce(
      (least, candidate) =>
        candidate.device === device && !isRemainder(candidate.row) ? Math.min(least, candidate.row.bytes) : least,
      Infinity,
    );
  return Math.max(-1, ...[...devices].map(smallestListedOn));
}

/** A row that stands for folded or unlisted rows is compared with the other side's, plus the rows that it may hide. */
function remainderPairs(members: Sides): BeforeAfter<Candidate | null>[] {
  const all = [...members.before, ...members.after];
  return CATEGORIES.flatMap((category) => {
    const remainder = all.find(({ row }) => row.category === category && isRemainder(row));
    if (!remainder) return [];
    const summed = (candidates: Candidate[]): Candidate | null => {
      const inCategory = candidates.filter(({ row }) => row.category === category);
      const row = { ...remainder.row, ...amountOf(inCategory), shape: [], count: 1 };
      return inCategory.length === 0 ? null : { ...remainder, row };
    };
    return { before: summed(members.before), after: summed(members.after) };
  });
}

function sizeOfChange({ bytes }: DiffRow): number {
  return Math.abs(bytes.after - bytes.before);
}

/** The rows that differ between two snapshots, largest change first. */
export function changedRows(snapshots: BeforeAfter<Snapshot>, folders: Folders): DiffRow[] {
  const all: Sides = { before: candidatesOf(snapshots.before), after: candidatesOf(snapshots.after) };
  const listed = (candidates: Candidate[]): Candidate[] => candidates.filter(({ row }) => !isRemainder(row));
  const hasGuesses = [all.before, all.after].some((candidates) => candidates.some(({ row }) => row.inferred));
  const { pairs, left } = match({ before: listed(all.before), after: listed(all.after) }, passesFor(hasGuesses));

  const remaindersWith = (side: keyof Sides, other: keyof Sides): Candidate[] => {
    const threshold = foldingThreshold(all[other]);
    const folded = new Set(all[other].filter(({ row }) => row.name === FOLDED_NAME).map(({ row }) => row.category));
    return all[side].filter(
      ({ row, isMatched }) => isRemainder(row) || (!isMatched && row.bytes <= threshold && folded.has(row.category)),
    );
  };
  const remainders = { before: remaindersWith('before', 'after'), after: remaindersWith('after', 'before') };
  const absorbed = new Set([...remainders.before, ...remainders.after]);

  const rows = [
    ...[...pairs, ...remainderPairs(remainders)].flatMap(({ before, after }) =>
      before && after && !differs({ before, after }) ? [] : rowOf(before, after, folders),
    ),
    ...left.before.flatMap((candidate) => (absorbed.has(candidate) ? [] : rowOf(candidate, null, folders))),
    ...left.after.flatMap((candidate) => (absorbed.has(candidate) ? [] : rowOf(null, candidate, folders))),
  ];
  return rows.sort(
    (a, b) =>
      sizeOfChange(b) - sizeOfChange(a) ||
      compareNames(a.name, b.name) ||
      compareNames(a.change, b.change) ||
      compareShapes(a.shape, b.shape) ||
      (a.site?.line ?? 0) - (b.site?.line ?? 0),
  );
}
