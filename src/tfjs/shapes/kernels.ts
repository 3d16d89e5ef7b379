// The kernels of the cpu and wasm backends, each put as one of TensorFlow's ops, so that one set of rules serves all.
import { infer } from './infer.js';
import {
  type Attrs,
  axisIn,
  dim,
  each,
  type Inputs,
  integers,
  like,
  type Operand,
  type Rule,
  type RuleTable,
  shaped,
} from './operand.js';

const list = (value: unknown): Operand => integers([value].flat(2) as number[]);
const scalar = (value: unknown, dtype: unknown = 'float32'): Operand => ({
  shape: [],
  dtype: String(dtype),
  values: [dtype === 'float32' ? Math.fround(Number(value)) : Number(value)],
});

/** The op takes the kernel's inputs, and then the named attributes as inputs too. */
function asOp(op: string, ...attrInputs: string[]): Rule {
  return (inputs, attrs) => infer(op, [...inputs, ...attrInputs.map((name) => list(attrs[name]))], attrs);
}

function reduction(op: string): Rule {
  return ([x], { axis, reductionIndices, keepDims }) => {
    const dtype = op === 'Mean' ? 'float32' : op === 'Sum' && x.dtype === 'bool' ? 'int32' : x.dtype;
    const axes = list(axis ?? reductionIndices ?? [...x.shape.keys()]);
    return infer(op, [{ ...x, dtype }, axes], { keep_dims: keepDims });
  };
}

function windowed(op: string): Rule {
  return ([x, filter], { strides, dilations, filterSize, pad, dataFormat, dimRoundingMode }) => {
    const spatial = x.shape.length - 2;
    const perAxis = (value: unknown): number[] => [
      1,
      ...(Array.isArray(value) ? value : Array(spatial).fill(value)),
      1,
    ];
    const attrs = { strides: perAxis(strides), dilations: perAxis(dilations ?? 1), ksize: perAxis(filterSize) };
    const pairs = (
      Array.isArray(pad) ? pad : x.shape.map(() => (typeof pad === 'number' ? [pad, pad] : [0, 0]))
    ).flat();
    // Rounding a count of windows up is the same as padding the far end.
    const roundUp = { ceil: (stride: number) => stride - 1, round: (stride: number) => Math.floor(stride / 2) };
    const extra = pad === 'valid' ? undefined : roundUp[dimRoundingMode as keyof typeof roundUp];
    const firstSpatial = String(dataFormat).startsWith('NC') ? 2 : 1;
    for (let at = 0; extra && at < spatial; at++)
      pairs[2 * (firstSpatial + at) + 1] += extra(dim(attrs.strides, at + 1));
    const padding = pad === 'same' ? 'SAME' : 'EXPLICIT';
    return infer(op, [x, filter], { ...attrs, padding, explicit_paddings: pairs, data_format: dataFormat });
  };
}

const matMul: Rule = ([a, b], { transposeA, transposeB }) =>
  infer('BatchMatMulV2', [a, b], { adj_x: transposeA, adj_y: transposeB });

const split: Rule = ([x], { numOrSizeSplits: parts, axis }) => {
  const length = dim(x.shape, Number(axis));
  const sizes: number[] = Array.isArray(parts) ? parts : Array(Number(parts)).fill(length / Number(parts));
  const rest = sizes.reduce((left, size) => left - Math.max(0, size), length);
  return infer('SplitV', [x, integers(sizes.map((size) => (size === -1 ? rest : size))), list(axis)], {});
};

const slice: Rule = ([x], { begin, size }) => {
  const perAxis = (given: unknown, fallback: number): Operand =>
    integers(x.shape.map((_, axis) => ([given].flat()[axis] as number | undefined) ?? fallback));
  return infer('Slice', [x, perAxis(begin, 0), perAxis(size, -1)], {});
};

const stridedSlice: Rule = ([x], attrs) =>
  infer('StridedSlice', [x, list(attrs.begin), list(attrs.end), list(attrs.strides ?? [])], {
    begin_mask: attrs.beginMask,
    end_mask: attrs.endMask,
    ellipsis_mask: attrs.ellipsisMask,
    new_axis_mask: attrs.newAxisMask,
    shrink_axis_mask: attrs.shrinkAxisMask,
  });

const range: Rule = (_inputs, attrs) => {
  const [start, stop, step] = [attrs.start, attrs.stop, attrs.step].map(Number) as [number, number, number];
  if ((start < stop && step < 0) || (stop < start && step > 1)) return shaped([0], String(attrs.dtype));
  const numbers = [start, stop, stop < start && step === 1 ? -1 : step];
  return infer(
    'Range',
    numbers.map((value) => scalar(value, attrs.dtype)),
    {},
  );
};

const gradientOf =
  (attr: string): Rule =>
  (_inputs, attrs) =>
    shaped(attrs[attr] as number[], 'float32');

/** A kernel that is not listed is the op of the same name, with the same inputs. */
export const TRANSLATIONS: RuleTable = {
  ...each('ClipByValue Step Prelu FusedBatchNorm FlipLeftRight RotateWithOffset Reverse BitwiseAnd', like(0)),
  ...Object.fromEntries(['Sum', 'Mean', 'Prod', 'Max', 'Min', 'All', 'Any'].map((op) => [op, reduction(op)])),
  ...Object.fromEntries(
    'Conv2D Conv3D DepthwiseConv2dNative Dilation2D MaxPool MaxPool3D AvgPool AvgPool3D'
      .split(' ')
      .map((op) => [op, windowed(op)]),
  ),
  FusedConv2D: windowed('Conv2D'),
  FusedDepthwiseConv2D: windowed('DepthwiseConv2dNative'),
  ...each('Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput', gradientOf('inputShape')),
  ...each('Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter', gradientOf('filterShape')),
  ...each('MaxPoolGrad MaxPool3DGrad AvgPoolGrad AvgPool3DGrad', like(1)),
  ...each('ResizeBilinearGrad ResizeNearestNeighborGrad', like(1, 'float32')),
  ...each('BatchMatMul _FusedMatMul', matMul),
  Identity: ([x]) => ({ ...x }),
  Multiply: asOp('Mul'),
  Mod: asOp('FloorMod'),
  FloorDiv: (inputs) => infer('Cast', infer('FloorDiv', inputs, {}), { DstT: 'int32' }),
  Cast: ([x], { dtype }) => infer('Cast', [x], { DstT: dtype }),
  ArgMax: asOp('ArgMax', 'axis'),
  ArgMin: asOp('ArgMin', 'axis'),
  TopK: asOp('TopKV2', 'k'),
  UnsortedSegmentSum: asOp('UnsortedSegmentSum', 'numSegments'),
  Bincount: ([x, weights], { size }) => infer('Bincount', [x, list(size), weights], {}),
  DenseBincount: ([x, weights], { size }) => shaped(x.shape.with(-1, Number(size)), weights.dtype),
  SearchSorted: like(1, 'int32'),
  Reshape: asOp('Reshape', 'shape'),
  ExpandDims: asOp('ExpandDims', 'dim'),
  Transpose: asOp('Transpose', 'perm'),
  Tile: asOp('Tile', 'reps'),
  ...each('PadV2 MirrorPad', asOp('PadV2', 'paddings')),
  Concat: asOp('ConcatV2', 'axis'),
  SplitV: split,
  SpaceToBatchND: asOp('SpaceToBatchND', 'blockShape', 'paddings'),
  BatchToSpaceND: asOp('BatchToSpaceND', 'blockShape', 'crops'),
  DepthToSpace: ([x], attrs) =>
    infer('DepthToSpace', [x], { block_size: attrs.blockSize, data_format: attrs.dataFormat }),
  Slice: slice,
  StridedSlice: stridedSlice,
  GatherV2: ([x, indices], { axis, batchDims }) =>
    infer('GatherV2', [x, indices, list(axisIn(axis, x.shape.length))], { batch_dims: batchDims }),
  ScatterNd: asOp('ScatterNd', 'shape'),
  SparseToDense: ([indices, values], { outputShape }) =>
    infer('SparseToDense', [indices, list(outputShape), values], {}),
  OneHot: ([indices], { depth, dtype = 'int32' }) => infer('OneHot', [indices, list(depth), scalar(1, dtype)], {}),
  ResizeBilinear: asOp('ResizeBilinear', 'size'),
  ResizeNearestNeighbor: asOp('ResizeNearestNeighbor', 'size'),
  CropAndResize: asOp('CropAndResize', 'cropSize'),
  Transform: ([image], { outputShape }) =>
    infer('ResizeNearestNeighbor', [image, list(outputShape ?? image.shape.slice(1, 3))], {}),
  Fill: (_inputs, { shape, value, dtype }) => infer('Fill', [list(shape), scalar(value, dtype)], {}),
  Range: range,
  LinSpace: (_inputs, { num }) => shaped([Number(num)], 'float32'),
  Multinomial: asOp('Multinomial', 'numSamples'),
};

/** The outputs that a kernel of the cpu or wasm backend would give. The inputs are in the order that TF.js names them. */
export function inferKernel(kernel: string, inputs: readonly Operand[], attrs: Attrs): Operand[] {
  const translate = TRANSLATIONS[kernel];
  return translate ? [translate(inputs as Inputs, attrs)].flat() : infer(kernel, inputs, attrs);
}
