// Graph models work out shapes with ops, and then read them back. So ops on short lists do get their values.
import { type Attrs, each, type Inputs, listIn, numberIn, type Operand, sizeOf } from './operand.js';
import { stridedSpans } from './rules/indexing.js';

/** Gives the values of all of an op's outputs, one after another. */
type Fold = (inputs: Inputs, attrs: Attrs, size: number) => number[];

export const MAX_FOLDED_SIZE = 64;
const KEEP_THEIR_VALUES = new Set(['Reshape', 'ExpandDims']);

function sequence(length: number, valueAt: (index: number) => number | undefined): number[] {
  return Array.from({ length }, (_, index) => valueAt(index) ?? 0);
}

function pairwise(combine: (a: number, b: number) => number | boolean): Fold {
  return ([a, b], _attrs, size) => {
    const [left, right] = [listIn(a), listIn(b)];
    return sequence(size, (at) => Number(combine(left[at % left.length] ?? 0, right[at % right.length] ?? 0)));
  };
}

const FOLDS: Readonly<Record<string, Fold>> = {
  ...each<Fold>('Cast Unpack SplitV', ([x]) => listIn(x)),
  Pack: (inputs) => inputs.flatMap(listIn),
  ConcatV2: (inputs) => inputs.slice(0, -1).flatMap(listIn),
  Slice: ([x, begin], _attrs, size) => listIn(x).slice(numberIn(begin), numberIn(begin) + size),
  StridedSlice: (inputs, attrs, size) => {
    const { first = 0, step = 1 } = stridedSpans(inputs, attrs)[0] ?? {};
    return sequence(size, (at) => listIn(inputs[0])[first + at * step]);
  },
  GatherV2: ([x, indices]) => listIn(indices).map((index) => listIn(x)[index] ?? 0),
  Fill: ([, value], _attrs, size) => sequence(size, () => numberIn(value)),
  Range: ([start, , step], _attrs, size) => sequence(size, (at) => numberIn(start) + at * numberIn(step)),
  Prod: ([x], _attrs, size) => (size === 1 ? [listIn(x).reduce((a, b) => a * b, 1)] : listIn(x)),
  Add: pairwise((a, b) => a + b),
  Sub: pairwise((a, b) => a - b),
  Mul: pairwise((a, b) => a * b),
  RealDiv: pairwise((a, b) => a / b),
  FloorDiv: pairwise((a, b) => Math.floor(a / b)),
  FloorMod: pairwise((a, b) => a - Math.floor(a / b) * b),
  Maximum: pairwise(Math.max),
  Minimum: pairwise(Math.min),
  Equal: pairwise((a, b) => a === b),
  Less: pairwise((a, b) => a < b),
  Greater: pairwise((a, b) => a > b),
  GreaterEqual: pairwise((a, b) => a >= b),
  LogicalAnd: pairwise((a, b) => a && b),
};

function isShortList(operand: Operand): boolean {
  const isReal = operand.dtype === 'float32' || operand.dtype === 'int32' || operand.dtype === 'bool';
  return isReal && operand.shape.length <= 1 && sizeOf(operand) <= MAX_FOLDED_SIZE;
}

function typed(values: number[], dtype: string): ArrayLike<number> {
  if (dtype === 'bool') return Uint8Array.from(values, (value) => Number(value !== 0));
  return dtype === 'int32' ? Int32Array.from(values) : Float32Array.from(values);
}

/** Fills in the outputs' values, where they follow cheaply from the inputs'. */
export function foldValues(op: string, inputs: Inputs, attrs: Attrs, outputs: Operand[]): void {
  const [first] = outputs;
  if (!first) return;
  if (KEEP_THEIR_VALUES.has(op) || (op === 'Cast' && first.dtype === inputs[0].dtype)) {
    first.values = inputs[0].values;
    return;
  }
  const fold = FOLDS[op];
  if (!fold || !inputs.every((input) => input.values !== null && isShortList(input))) return;
  if (!outputs.every(isShortList)) return;
  const values = fold(inputs, attrs, sizeOf(first));
  for (const output of outputs) output.values = typed(values.splice(0, sizeOf(output)), output.dtype);
}
