// The order in which rows are matched: by name, then by layer or line and shape, then by shape.
import { memoized } from '../memoized.js';
import type { TensorRow } from '../snapshot.js';
import { stableName } from './names.js';
import { LACKING, newTraits, numbering, type Trait } from './traits.js';

export interface Pass {
  /** Rows that agree in all of these may be matched. */
  traits: Trait[];
  /** `same` matches only what did not change, so that it cannot take a better match's place. */
  takes: 'same' | 'any';
}

const BATCH_AXES = [0, 1, 2, 3];

const same = (...traits: Trait[]): Pass => ({ traits, takes: 'same' });
const any = (...traits: Trait[]): Pass => ({ traits, takes: 'any' });

function only(holds: (row: TensorRow) => boolean): Trait {
  return ({ row }) => (holds(row) ? 0 : LACKING);
}

/** The shape but for one axis, which is how another batch size shows. */
function shapeBut(axis: number): Trait {
  const idOf = numbering<string>();
  const shapeId = memoized((shape: readonly number[]) =>
    axis < shape.length ? idOf(shape.with(axis, -1).join()) : LACKING,
  );
  return ({ row }) => shapeId(row.shape);
}

/** `hasGuesses` says that some rows' categories are inferred, and so may be wrong. */
export function passesFor(hasGuesses: boolean): Pass[] {
  const {
    spelledName,
    spelledLayer,
    name,
    layer,
    op,
    category,
    dtype,
    shape,
    rank,
    file,
    line,
    device,
    named,
    unnamed,
  } = newTraits();
  const form = [category, shape, dtype];
  const spelled = [named, spelledName, spelledLayer, op];
  const stable = [named, name, layer, op];
  const isShared: Trait = ({ row }) => Number(row.owner !== null);
  const otherBatch = [category, isShared, shapeBut(0)];
  // An anonymous tensor's name is only its op, which says too little once the shape has changed too.
  const resized: Trait[] = [
    category,
    isShared,
    rank,
    (candidate) => (candidate.row.category === 'anonymous' ? file(candidate) : 0),
  ];
  const hasOwnName = only((row) => stableName(row.name) === row.name && !(row.op && row.name.includes(row.op)));
  const mayBeMislabelled = only((row) => row.category !== 'parameter' && row.category !== 'gradient');
  const hasTellingRank = only((row) => row.category !== 'anonymous' || row.shape.length > 2);

  return [
    // Rows that are unchanged, even if their line has moved.
    same(...spelled, ...form, file, line, device),
    same(...spelled, ...form, file),
    same(...stable, ...form, file),
    same(name, ...form),
    // The same name, with another count or shape.
    any(...spelled, ...form, isShared, file, line),
    any(...stable, ...form, isShared),
    any(...spelled, ...otherBatch, file, line),
    any(...stable, ...otherBatch),
    any(...spelled, ...resized),
    any(...stable, ...resized),
    any(named, name, layer, shape, file),
    any(named, hasOwnName, name, layer, category),
    // Rows whose name has changed.
    any(
      only((row) => row.layer !== null),
      layer,
      ...form,
    ),
    any(
      only((row) => row.site !== null),
      file,
      line,
      ...form,
    ),
    same(category, shape),
    ...(hasGuesses ? [any(mayBeMislabelled, shape)] : []),
    // Rows with no name have only their shapes to show that they were resized.
    any(unnamed, ...form),
    ...BATCH_AXES.map((axis) => any(unnamed, category, shapeBut(axis))),
    any(unnamed, hasTellingRank, category, rank),
  ];
}
