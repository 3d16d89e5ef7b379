import {
  type Attrs,
  axisIn,
  dim,
  type Inputs,
  like,
  listIn,
  numberIn,
  type Rule,
  type RuleTable,
  shaped,
} from '../operand.js';

const slice: Rule = ([x, begin, size]) => {
  const starts = listIn(begin);
  const shape = listIn(size).map((length, axis) => {
    const room = dim(x.shape, axis) - (starts[axis] ?? 0);
    if (length > room) throw new Error(`Expected size[${axis}] in [0, ${room}], but got ${length}`);
    return length === -1 ? room : length;
  });
  return shaped(shape, x.dtype);
};

/** What a strided slice takes along one axis. */
interface Span {
  first: number;
  step: number;
  length: number;
  /** The axis is not in the output. */
  isShrunk: boolean;
}

export function stridedSpans([x, begin, end, strides]: Inputs, attrs: Attrs): Span[] {
  const [starts, ends, steps] = [listIn(begin), listIn(end), listIn(strides)];
  const has = (mask: string, at: number): boolean => ((Number(attrs[`${mask}_mask`] ?? 0) >> at) & 1) === 1;
  const whole = (length: number): Span => ({ first: 0, step: 1, length, isShrunk: false });
  const left = [...x.shape];
  const spans = starts.flatMap((start, at): Span | Span[] => {
    if (has('ellipsis', at)) {
      const named = starts.filter((_, later) => later > at && !has('new_axis', later)).length;
      return left.splice(0, left.length - named).map(whole);
    }
    if (has('new_axis', at)) return whole(1);
    const size = left.shift() ?? 1;
    if (has('shrink_axis', at)) return { first: axisIn(start, size), step: 1, length: 1, isShrunk: true };
    const step = steps[at] ?? 1;
    const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
    const clamp = (index: number): number => Math.max(low, Math.min(high, axisIn(index, size)));
    const first = has('begin', at) ? (step > 0 ? low : high) : clamp(start);
    const stop = has('end', at) ? (step > 0 ? high : low) : clamp(ends[at] ?? 0);
    return { first, step, length: Math.max(0, Math.ceil((stop - first) / step)), isShrunk: false };
  });
  return [...spans, ...left.map(whole)];
}

const stridedSlice: Rule = (inputs, attrs) => {
  const shape = stridedSpans(inputs, attrs).flatMap(({ length, isShrunk }) => (isShrunk ? [] : length));
  return shaped(shape, inputs[0].dtype);
};

const gather: Rule = ([x, indices, axis], attrs) => {
  const picked = indices.shape.slice(Number(attrs.batch_dims ?? 0));
  return shaped(x.shape.toSpliced(numberIn(axis), 1, ...picked), x.dtype);
};

/** Ops that read or write by index. */
export const INDEXING_RULES: RuleTable = {
  Slice: slice,
  StridedSlice: stridedSlice,
  GatherV2: gather,
  GatherNd: ([x, { shape }]) => shaped([...shape.slice(0, -1), ...x.shape.slice(dim(shape, -1))], x.dtype),
  ScatterNd: ([, updates, shape]) => shaped(listIn(shape), updates.dtype),
  SparseToDense: ([, shape, values]) => shaped(listIn(shape), values.dtype),
  TensorScatterUpdate: like(0),
  OneHot: ([indices, depth, on]) => shaped([...indices.shape, numberIn(depth)], on.dtype),
};
