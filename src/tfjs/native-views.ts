// Which of TensorFlow's kernels return their input's memory under a new handle. Each rule follows the kernel's
// source, and test/tracker/shared-buffers.test.js holds it against the allocator.
import { elementsOf } from '../core/snapshot.js';
import type { NativeOpAttr, TensorInfo } from './types.js';

export interface NativeCall {
  inputs: TensorInfo[];
  attrs: NativeOpAttr[];
  /** The values of each input that is a short list of integers, such as a slice's start. */
  indices: (ArrayLike<number> | null)[];
}

export type ViewRule = (input: TensorInfo, output: TensorInfo, call: NativeCall) => boolean;

/** EIGEN_MAX_ALIGN_BYTES. A kernel copies rather than return memory that is not aligned so. */
const ALIGNMENT = 64;

export function bytesPerElement(dtype: string): number {
  if (dtype === 'bool') return 1;
  return dtype === 'complex64' ? 8 : 4;
}

function isAligned(elements: number, { dtype }: TensorInfo): boolean {
  return (elements * bytesPerElement(dtype)) % ALIGNMENT === 0;
}

function rowElements({ shape }: TensorInfo): number {
  return elementsOf(shape) / (shape[0] ?? 1);
}

function attr({ attrs }: NativeCall, name: string): number {
  return Number(attrs.find((candidate) => candidate.name === name)?.value ?? 0);
}

const always: ViewRule = () => true;
const sameSize: ViewRule = (input, output) => elementsOf(input.shape) === elementsOf(output.shape);
const onlyInput: ViewRule = (_input, _output, { inputs }) => inputs.length === 1;

const keepsWholeRows: ViewRule = (input, output) =>
  input.shape.every((size, axis) => axis === 0 || size === output.shape[axis]);

const slice: ViewRule = (input, output, call) => {
  if (sameSize(input, output, call)) return true;
  if (!keepsWholeRows(input, output, call)) return false;
  if (input.shape.length > 1) return isAligned(rowElements(input), input);
  return isAligned(call.indices[1]?.[0] ?? 1, input) && isAligned(elementsOf(output.shape), input);
};

const stridedSlice: ViewRule = (input, output, call) => {
  const [, begin, , strides] = call.indices;
  if (!begin || !strides || Array.from(strides).some((stride) => stride !== 1)) return false;
  if (sameSize(input, output, call)) return true;
  const rows = input.shape[0] ?? 1;
  const row = rowElements(input);
  // Past a new axis or an ellipsis the first index is no longer the row's. Such a slice is taken for a copy.
  if (((attr(call, 'ellipsis_mask') | attr(call, 'new_axis_mask')) & 1) !== 0) return false;
  const rowsTaken = attr(call, 'shrink_axis_mask') & 1 ? 1 : (output.shape[0] ?? 1);
  if (rowsTaken * row !== elementsOf(output.shape)) return false;
  if (input.shape.length > 1) return isAligned(row, input);
  const first = attr(call, 'begin_mask') & 1 ? 0 : ((begin[0] ?? 0) + rows) % rows;
  return isAligned(first, input) && isAligned(first + rowsTaken, input);
};

const split: ViewRule = (input, _output, call) => {
  const [, sizes, axis] = call.indices;
  if (attr(call, 'num_split') === 1) return true;
  if (!sizes || axis?.[0] !== 0) return false;
  return (input.shape.length > 1 ? [rowElements(input)] : Array.from(sizes)).every((size) => isAligned(size, input));
};

const unpack: ViewRule = (input, _output, call) => attr(call, 'axis') === 0 && isAligned(rowElements(input), input);

/** A transpose moves no data when the axes longer than 1 stay in order. */
const transpose: ViewRule = (input, _output, { indices }) => {
  const long = Array.from(indices[1] ?? []).filter((axis) => input.shape[axis] !== 1);
  return long.every((axis, at) => axis > (long[at - 1] ?? -1));
};

const viewRules = (): (readonly [string, ViewRule])[] => [
  ...['Reshape', 'ExpandDims', 'Squeeze', 'Identity'].map((op) => [op, always] as const),
  ...['Tile', 'Pad', 'PadV2', 'MirrorPad', 'BroadcastTo'].map((op) => [op, sameSize] as const),
  ...['Sum', 'Mean', 'Max', 'Min', 'Prod', 'All', 'Any'].map((op) => [op, sameSize] as const),
  ['Cast', (input, output) => input.dtype === output.dtype],
  ['Pack', onlyInput],
  ['AddN', onlyInput],
  ['Slice', slice],
  ['StridedSlice', stridedSlice],
  ['SplitV', split],
  ['Unpack', unpack],
  ['Transpose', transpose],
];

/** The marks let a page's bundle do without the rules. */
export const VIEW_RULES: ReadonlyMap<string, ViewRule> = /* @__PURE__ */ new Map(/* @__PURE__ */ viewRules());

/** The ops whose rule reads `attrs` or `indices`. */
export const READS_SETTINGS: ReadonlySet<string> = new Set(['Slice', 'StridedSlice', 'SplitV', 'Unpack', 'Transpose']);
