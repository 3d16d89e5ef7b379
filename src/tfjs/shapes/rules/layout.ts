import { elementsOf } from '../../../core/snapshot.js';
import { axisIn, dim, each, like, listIn, numberIn, type Rule, type RuleTable, shaped, sizeOf } from '../operand.js';

/** The sum of the two amounts that a list of paddings or crops has for an axis. */
function bothEnds(pairs: number[], axis: number): number {
  return (pairs[2 * axis] ?? 0) + (pairs[2 * axis + 1] ?? 0);
}

const reshape: Rule = ([x, target]) => {
  const sizes = listIn(target);
  const shape = sizes.map((size) => (size === -1 ? sizeOf(x) / -elementsOf(sizes) || 0 : size));
  if (elementsOf(shape) !== sizeOf(x) || !shape.every(Number.isInteger)) {
    throw new Error(`Input to reshape is a tensor with ${sizeOf(x)} values, but the requested shape is [${sizes}]`);
  }
  return shaped(shape, x.dtype);
};

const concat: Rule = (inputs) => {
  const [first] = inputs;
  const parts = inputs.slice(0, -1);
  const axis = axisIn(numberIn(inputs.at(-1) ?? first), first.shape.length);
  const misfit = parts.find(({ shape }) => String(shape.with(axis, 0)) !== String(first.shape.with(axis, 0)));
  if (misfit) throw new Error(`Dimensions of inputs should match: [${first.shape}] vs. [${misfit.shape}]`);
  const length = parts.reduce((sum, { shape }) => sum + dim(shape, axis), 0);
  return shaped(first.shape.with(axis, length), first.dtype);
};

const pad: Rule = ([x, paddings]) => {
  const shape = x.shape.map((size, axis) => size + bothEnds(listIn(paddings), axis));
  return shaped(shape, x.dtype);
};

const spaceToBatch: Rule = ([x, block, paddings]) => {
  const [batch = 1, ...rest] = x.shape;
  const space = rest.map((size, axis) => (size + bothEnds(listIn(paddings), axis)) / (listIn(block)[axis] ?? 1));
  return shaped([batch * elementsOf(listIn(block)), ...space], x.dtype);
};

const batchToSpace: Rule = ([x, block, crops]) => {
  const [batch = 1, ...rest] = x.shape;
  const space = rest.map((size, axis) => size * (listIn(block)[axis] ?? 1) - bothEnds(listIn(crops), axis));
  return shaped([batch / elementsOf(listIn(block)), ...space], x.dtype);
};

const depthToSpace: Rule = ([x], attrs) => {
  const block = Number(attrs.block_size);
  const depthAxis = attrs.data_format === 'NCHW' ? 1 : 3;
  const shape = x.shape.map((size, axis) => (axis === depthAxis ? size / block ** 2 : size * (axis ? block : 1)));
  return shaped(shape, x.dtype);
};

/** Ops that rearrange, join, repeat or divide. */
export const LAYOUT_RULES: RuleTable = {
  Reshape: reshape,
  ExpandDims: ([x, axis]) => shaped(x.shape.toSpliced(axisIn(numberIn(axis), x.shape.length + 1), 0, 1), x.dtype),
  Transpose: ([x, order]) => shaped(listIn(order).map(dim.bind(null, x.shape)), x.dtype),
  ReverseV2: like(0),
  Tile: ([x, times]) => {
    const shape = listIn(times).map((count, axis) => count * dim(x.shape, axis));
    return shaped(shape, x.dtype);
  },
  ...each('PadV2 MirrorPad', pad),
  ConcatV2: concat,
  Pack: (inputs, { axis }) => {
    const [{ shape, dtype }] = inputs;
    return shaped(shape.toSpliced(axisIn(axis, shape.length + 1), 0, inputs.length), dtype);
  },
  Unpack: ([x], { axis }) =>
    Array.from({ length: dim(x.shape, Number(axis)) }, () => shaped(x.shape.toSpliced(Number(axis), 1), x.dtype)),
  SplitV: ([x, sizes, axis]) => listIn(sizes).map((size) => shaped(x.shape.with(numberIn(axis), size), x.dtype)),
  SpaceToBatchND: spaceToBatch,
  BatchToSpaceND: batchToSpace,
  DepthToSpace: depthToSpace,
  Diag: ([x]) => shaped([...x.shape, ...x.shape], x.dtype),
};
