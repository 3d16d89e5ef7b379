// Which calls may be put off. The shape rules assume a valid call, so a kernel is listed with the conditions under
// which every backend takes it and gives what the rule says. Any other call runs at once, and throws at its own line.
import { elementsOf } from '../../core/snapshot.js';
import { inferKernel } from '../../tfjs/shapes/kernels.js';
import { type Attrs, each, type Operand, type Shape, shaped } from '../../tfjs/shapes/operand.js';
import { broadcast } from '../../tfjs/shapes/rules/elementwise.js';
import type { TensorInfo } from '../../tfjs/types.js';
import { isSameShape } from '../engine-types.js';

type Inputs = [TensorInfo, TensorInfo, ...TensorInfo[]];
type Check = (inputs: Inputs, attrs: Attrs, output: Shape) => boolean;

/** TensorFlow broadcasts over five axes at most. */
const MAX_RANK = 5;
const ACTIVATIONS = ['linear', 'relu', 'relu6', 'elu', 'sigmoid', 'leakyrelu', 'prelu'];
const DTYPES = ['float32', 'int32', 'bool'];

function all(...checks: Check[]): Check {
  return (...call) => checks.every((check) => check(...call));
}

/** The inputs are of one type, which is among these. */
function typed(...dtypes: string[]): Check {
  return (inputs) => dtypes.includes(inputs[0].dtype) && inputs.every(({ dtype }) => dtype === inputs[0].dtype);
}

function numbersIn(attr: unknown): number[] {
  return [attr ?? []].flat(2) as number[];
}

function counts(name: string, least = 0): Check {
  return (_inputs, attrs) => numbersIn(attrs[name]).every((count) => Number.isInteger(count) && count >= least);
}

function axes(name: string): Check {
  return ([{ shape }], attrs) => {
    const given = numbersIn(attrs[name]).map((axis) => (axis < 0 ? axis + shape.length : axis));
    return given.every((axis, at) => axis in shape && given.indexOf(axis) === at);
  };
}

/** `spare` is 1 for a kernel that adds an axis. */
function oneAxis(name: string, spare = 0): Check {
  return ([{ shape }], { [name]: axis }) =>
    typeof axis === 'number' && Number.isInteger(axis) && axis >= -shape.length - spare && axis < shape.length + spare;
}

const floats = typed('float32');
const numbers = typed('float32', 'int32');
const anyType = typed(...DTYPES);
const matrices: Check = ([a, b]) => a.shape.length > 1 && b.shape.length > 1;
const sameShapes: Check = (inputs) => inputs.every(({ shape }) => isSameShape(shape, inputs[0].shape));
/** The other inputs stretch to the first's shape, and not it to theirs. */
const stretched: Check = ([x, ...rest]) => rest.every(({ shape }) => isSameShape(broadcast(x.shape, shape), x.shape));
/** The bias and the slopes of a fused kernel have a value for each channel, or one for all. */
const fusion: Check = (inputs, { activation = 'linear' }, output) =>
  ACTIVATIONS.includes(String(activation)) &&
  inputs.slice(2).every(({ shape }) => elementsOf(shape) === 1 || isSameShape(shape, output.slice(-1)));
const evenStrides: Check = (_inputs, { strides }) => new Set(numbersIn(strides)).size === 1;
const undilated: Check = (_inputs, { dilations }) => numbersIn(dilations).every((rate) => rate === 1);
const window = all(
  floats,
  (_inputs, { pad, dataFormat = 'NHWC', dimRoundingMode }) =>
    (pad === 'same' || pad === 'valid') && /^ND?HWC$/.test(String(dataFormat)) && !dimRoundingMode,
  counts('strides', 1),
);

/** A transposed convolution is given its output's shape by the program, which may get it wrong. */
function undoes(forward: string): Check {
  return ([dy, filter], attrs) => {
    const operands = [shaped(attrs.inputShape as Shape, 'float32'), shaped(filter.shape, 'float32')];
    return isSameShape(inferKernel(forward, operands, attrs)[0]?.shape ?? [], dy.shape);
  };
}

/** tfjs-node's kernel takes plain lists by channel, and falls back to arithmetic where the mean has more axes. */
const batchNorm: Check = (inputs, attrs, output) => {
  const [x, ...rest] = inputs;
  const isByChannel = rest.every(({ shape }) => isSameShape(shape, x.shape.slice(-1)));
  // The mean and the variance come last.
  return isByChannel || (rest.slice(-2).every(({ shape }) => shape.length > 1) && stretched(inputs, attrs, output));
};

const splitsWhole: Check = ([{ shape }], { numOrSizeSplits: parts, axis }) =>
  typeof parts === 'number' || numbersIn(parts).reduce((sum, size) => sum + size, 0) === shape.at(Number(axis));

const gather: Check = ([x, indices], { axis, batchDims = 0 }) => {
  const batch = x.shape.slice(0, Number(batchDims));
  const isAligned = batch.length === batchDims && isSameShape(batch, indices.shape.slice(0, batch.length));
  const hasAxis = Number(axis) in x.shape && Number(axis) >= batch.length;
  return x.dtype === 'float32' && indices.dtype === 'int32' && isAligned && hasAxis;
};

const padsEveryAxis: Check = ([{ shape }], { paddings }) => numbersIn(paddings).length === 2 * shape.length;

const CHECKS: Readonly<Record<string, Check>> = {
  ...each('Abs Ceil Floor Round Sign Neg Reciprocal Square Sqrt Rsqrt Exp Expm1 Log Log1p Erf', floats),
  ...each('Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNan IsInf IsFinite', floats),
  ...each('Relu Relu6 LeakyRelu Elu EluGrad Selu Sigmoid Softplus Step ClipByValue LRN LRNGrad', floats),
  ...each('RealDiv Mod Pow SquaredDifference Atan2 AddN', floats),
  Prelu: all(floats, stretched),
  FusedBatchNorm: all(floats, batchNorm),
  ...each('Add Sub Multiply Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual', numbers),
  ...each('LogicalAnd LogicalOr LogicalNot', typed('bool')),
  ...each('ZerosLike OnesLike', anyType),
  Pack: all(numbers, sameShapes, oneAxis('axis', 1)),
  Unpack: all(numbers, oneAxis('axis')),
  ...each('Prod Min', all(floats, axes('axis'))),
  Sum: all(numbers, axes('axis')),
  Mean: all(anyType, axes('axis')),
  ...each('Cumsum Cumprod ArgMax ArgMin', all(floats, oneAxis('axis'))),
  Max: all(floats, axes('reductionIndices')),
  ...each('All Any', all(typed('bool'), axes('axis'))),
  Softmax: all(floats, ([{ shape }], { dim }) => shape.length > 0 && dim === shape.length - 1),
  ...each('BatchMatMul _FusedMatMul', all(floats, matrices, fusion)),
  ...each('Conv2D FusedConv2D', all(window, fusion)),
  ...each('DepthwiseConv2dNative FusedDepthwiseConv2D', all(window, fusion, evenStrides)),
  ...each('Conv3D MaxPool AvgPool MaxPool3D AvgPool3D', all(window, undilated)),
  ...each('MaxPoolGrad AvgPoolGrad MaxPool3DGrad AvgPool3DGrad', window),
  ...each('Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter', all(window, undilated)),
  Conv2DBackpropInput: all(window, undoes('Conv2D')),
  Conv3DBackpropInputV2: all(window, undoes('Conv3D')),
  DepthwiseConv2dNativeBackpropInput: all(window, undilated),
  ...each('ResizeBilinear ResizeNearestNeighbor ResizeBilinearGrad ResizeNearestNeighborGrad', floats),
  ...each('SpaceToBatchND BatchToSpaceND', floats),
  DepthToSpace: all(floats, (_inputs, { dataFormat }) => dataFormat === 'NHWC'),
  Identity: anyType,
  Reshape: all(anyType, counts('shape', -1)),
  ExpandDims: all(anyType, oneAxis('dim', 1)),
  Transpose: all(anyType, axes('perm')),
  Tile: all(anyType, counts('reps', 1)),
  Reverse: all(numbers, axes('dims')),
  Concat: all(anyType, oneAxis('axis')),
  SplitV: all(numbers, oneAxis('axis'), counts('numOrSizeSplits', 1), splitsWhole),
  Slice: all(anyType, counts('begin'), counts('size', -1), ([{ shape }], { begin, size }) =>
    [begin, size].every((list) => numbersIn(list).length <= shape.length),
  ),
  ...each<Check>('PadV2 MirrorPad', all(floats, counts('paddings'), padsEveryAxis)),
  Cast: all(anyType, (_inputs, { dtype }) => DTYPES.includes(String(dtype))),
  Fill: (_inputs, { value, dtype }) => typeof value === 'number' && dtype === 'float32',
  Select: ([condition, ...sides]) =>
    condition.dtype === 'bool' &&
    sides.every(({ dtype, shape }) => dtype === 'float32' && isSameShape(shape, condition.shape)),
  OneHot: all(typed('int32'), (_inputs, { dtype = 'int32' }) => dtype === 'int32'),
  GatherV2: gather,
  UnsortedSegmentSum: ([x, ids]) =>
    x.dtype === 'float32' && ids.dtype === 'int32' && isSameShape(ids.shape, x.shape.slice(0, 1)),
};

/** The kernels whose second input is a list of indices, and the bound that the indices must stay under. */
export const INDEX_LIMITS: Readonly<Record<string, (x: TensorInfo, attrs: Attrs) => number>> = {
  GatherV2: ({ shape }, { axis }) => shape[Number(axis)] ?? 0,
  UnsortedSegmentSum: (_x, { numSegments }) => Number(numSegments),
};

function isOrdinary({ shape }: { shape: Shape }): boolean {
  return shape.length <= MAX_RANK && shape.every((size) => size > 0 && Number.isInteger(size));
}

/** What a call will give, or null where it must run at once. */
export function outputsIfDeferrable(kernel: string, inputs: TensorInfo[], attrs: Attrs): Operand[] | null {
  const check = CHECKS[kernel];
  if (!check || !inputs.every(isOrdinary)) return null;
  try {
    const operands = inputs.map(({ shape, dtype }) => shaped(shape, dtype));
    const outputs = inferKernel(kernel, operands, attrs);
    const [first] = outputs;
    return first && outputs.every(isOrdinary) && check(inputs as Inputs, attrs, first.shape) ? outputs : null;
  } catch {
    // The shapes do not fit, and the kernel will say so in its own words.
    return null;
  }
}

const SLICES = new Set(['Slice', 'StridedSlice', 'SplitV', 'Unpack']);
const ALWAYS_COMPUTE =
  /^(?:Add|Sub|Multiply|RealDiv|Square|Neg|Relu|BatchMatMul|_FusedMatMul|(?:Fused)?Conv2D|GatherV2)$/;

/** Whether an output may lie in an input's memory. Most kernels skip their work when it would change nothing. */
export function mayBeView(kernel: string, input: TensorInfo, output: { shape: Shape }): boolean {
  return SLICES.has(kernel) || (elementsOf(input.shape) === elementsOf(output.shape) && !ALWAYS_COMPUTE.test(kernel));
}
