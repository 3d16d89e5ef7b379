// The order in which rows are matched: by name, then by layer or line and shape, then by shape.
import type { Entry } from './entries.js';

export interface Pass {
  /** Rows with the same key may be matched. Null leaves a row for a later pass. */
  key(entry: Entry): string | null;
  /** `same` matches only what did not change, so that it cannot take a better match's place. */
  takes: 'same' | 'any';
}

const MAX_BATCH_AXIS = 3;

const kind = ({ row, shape }: Entry): string => `${row.category}\0${shape}\0${row.dtype}`;
const line = ({ row, file }: Entry): string => `${file}\0${row.site?.line}`;
const spelled = ({ row }: Entry): string => `${row.name}\0${row.layer}\0${row.op}`;
const stable = ({ row, name, layer }: Entry): string => `${name}\0${layer}\0${row.op}`;
const rank = ({ row }: Entry): string => `${row.category}\0${row.shape.length}`;
/** The shape but for one axis, which is how another batch size shows. */
const butAxis = ({ row }: Entry, axis: number): string =>
  `${row.category}\0${row.shape.map((size, at) => (at === axis ? '*' : size))}`;
/** An anonymous tensor's name is only its op, which says too little once the shape has changed too. */
const anonymousFile = ({ row, file }: Entry): string => (row.category === 'anonymous' ? file : '');
const hasOwnName = ({ row, name }: Entry): boolean => row.name === name && !(row.op && name.includes(row.op));

const same = (key: Pass['key']): Pass => ({ key, takes: 'same' });
const any = (key: Pass['key']): Pass => ({ key, takes: 'any' });
const named =
  (key: (entry: Entry) => string): Pass['key'] =>
  (entry) =>
    entry.name === null ? null : key(entry);

/** Takes out what is in both snapshots under the same name or under none, wherever its line has moved. */
export const UNCHANGED: Pass[] = [
  same(named((entry) => `${spelled(entry)}\0${kind(entry)}\0${line(entry)}\0${entry.device}`)),
  same(named((entry) => `${spelled(entry)}\0${kind(entry)}\0${entry.file}`)),
  same(named((entry) => `${stable(entry)}\0${kind(entry)}\0${entry.file}`)),
  same((entry) => `${entry.name}\0${kind(entry)}`),
];

const BY_NAME: Pass[] = [
  any(named((entry) => `${spelled(entry)}\0${kind(entry)}\0${line(entry)}`)),
  any(named((entry) => `${stable(entry)}\0${kind(entry)}`)),
  any(named((entry) => `${spelled(entry)}\0${butAxis(entry, 0)}\0${line(entry)}`)),
  any(named((entry) => `${stable(entry)}\0${butAxis(entry, 0)}`)),
  any(named((entry) => `${spelled(entry)}\0${rank(entry)}\0${anonymousFile(entry)}`)),
  any(named((entry) => `${stable(entry)}\0${rank(entry)}\0${anonymousFile(entry)}`)),
  any(named((entry) => `${entry.name}\0${entry.shape}\0${entry.file}\0${entry.layer}`)),
  any((entry) => (hasOwnName(entry) ? `${entry.name}\0${entry.row.category}\0${entry.layer}` : null)),
];

const BY_PLACE: Pass[] = [
  any((entry) => (entry.layer === '' ? null : `${entry.layer}\0${kind(entry)}`)),
  any((entry) => (entry.file === '' ? null : `${line(entry)}\0${kind(entry)}`)),
];

/** A foreign report cannot tell these categories apart for certain. */
const guessable = ({ row, shape }: Entry): string | null =>
  row.category === 'parameter' || row.category === 'gradient' ? null : shape;

const BY_SHAPE: Pass[] = [same(({ row, shape }) => `${row.category}\0${shape}`)];

/** Rows with no name have only their shapes to show that they were resized. */
const BY_LIKE_SHAPE: Pass[] = [
  any((entry) => (entry.name === null ? kind(entry) : null)),
  ...Array.from({ length: MAX_BATCH_AXIS + 1 }, (_, axis) =>
    any((entry) => (entry.name === null && axis < entry.row.shape.length ? butAxis(entry, axis) : null)),
  ),
  any((entry) => {
    const isTelling = entry.row.category !== 'anonymous' || entry.row.shape.length > 2;
    return entry.name === null && isTelling ? rank(entry) : null;
  }),
];

export function laterPasses(hasGuesses: boolean): Pass[] {
  return [...BY_NAME, ...BY_PLACE, ...BY_SHAPE, ...(hasGuesses ? [any(guessable)] : []), ...BY_LIKE_SHAPE];
}
