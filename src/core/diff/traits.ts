import { CATEGORIES } from '../categories.js';
import { memoized } from '../memoized.js';
import type { Candidate, NameIds } from './candidates.js';
import { isNameless, stableName } from './names.js';

/** Something that rows may have in common, as a number. Numbers compare without building a string for each row. */
export type Trait = (candidate: Candidate) => number;
/** What a trait gives for a row that lacks it. Such a row matches no other by that trait. */
export const LACKING = -1;
const NO_NAME: NameIds = { spelled: 0, stable: 0 };

type TraitName =
  | 'spelledName'
  | 'spelledLayer'
  | 'name'
  | 'layer'
  | 'op'
  | 'category'
  | 'dtype'
  | 'shape'
  | 'rank'
  | 'file'
  | 'line'
  | 'device'
  | 'named'
  | 'unnamed';

/** Gives each new value the next number. */
export function numbering<Value>(): (value: Value) => number {
  let next = 0;
  return memoized(() => next++);
}

/** The trait of having the same result of `read`. */
export function traitOf(read: (candidate: Candidate) => unknown): Trait {
  const idOf = numbering();
  return (candidate) => idOf(read(candidate));
}

/** The traits of rows, for one comparison. */
export function newTraits(): Record<TraitName, Trait> {
  const idOf = numbering<string | null>();
  let spellings = 0;
  const spellingOf = memoized<string, NameIds>(() => ({ spelled: ++spellings, stable: LACKING }));
  const idsOf = (text: string | null): NameIds => {
    if (text === null || isNameless(text)) return NO_NAME;
    const ids = spellingOf(text);
    if (ids.stable === LACKING) ids.stable = spellingOf(stableName(text)).spelled;
    return ids;
  };
  // Looking a name up is the slowest step, so each candidate keeps the result.
  const nameOf = (candidate: Candidate): NameIds => (candidate.nameIds ??= idsOf(candidate.row.name));
  const layerOf = (candidate: Candidate): NameIds => (candidate.layerIds ??= idsOf(candidate.row.layer));
  const fileId = memoized((file: string) =>
    idOf(file.slice(Math.max(file.lastIndexOf('/'), file.lastIndexOf('\\')) + 1)),
  );
  const shapeId = memoized((shape: readonly number[]) => idOf(shape.join()));

  return {
    /** As spelled, with its counters. */
    spelledName: (candidate) => nameOf(candidate).spelled,
    spelledLayer: (candidate) => layerOf(candidate).spelled,
    name: (candidate) => nameOf(candidate).stable,
    layer: (candidate) => layerOf(candidate).stable,
    op: traitOf(({ row }) => row.op),
    category: ({ row }) => CATEGORIES.indexOf(row.category),
    dtype: traitOf(({ row }) => row.dtype),
    shape: ({ row }) => shapeId(row.shape),
    rank: ({ row }) => row.shape.length,
    /** The last part of the path, which is the same in every checkout. */
    file: ({ row }) => (row.site ? fileId(row.site.file) : idOf(null)),
    line: ({ row }) => row.site?.line ?? 0,
    device: traitOf(({ device }) => device),
    named: (candidate) => (nameOf(candidate) === NO_NAME ? LACKING : 0),
    unnamed: (candidate) => (nameOf(candidate) === NO_NAME ? 0 : LACKING),
  };
}
