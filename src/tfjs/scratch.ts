// The blocks that TensorFlow's kernels take beside their results, and free before they return. Each rule follows the
// kernel's source, and test/gpu/kernels.test.js holds the GPU's against the allocator.
import { elementsOf } from '../core/snapshot.js';
import { MIB } from '../core/units.js';

type Shape = readonly number[];

export interface KernelShapes {
  inputs: readonly Shape[];
  /** The first output's. */
  output: Shape;
  attrs: Readonly<Record<string, unknown>>;
  /** The values of the second input, which for a reduction are its axes. */
  axes?: ArrayLike<number> | null;
}

/** Gives the elements of each block, in the order in which they are taken. */
type ScratchRule = (kernel: KernelShapes) => number[];

/** The three tensors of a convolution, whichever of them the kernel makes. */
type Convolution = [x: Shape, filter: Shape, y: Shape];

const FLOAT_BYTES = 4;
/** The working set that TensorFlow's CPU kernels aim at, whatever the batch. */
const WORKING_SET_ELEMENTS = (30 * MIB) / FLOAT_BYTES;

function convolutionOf(op: string, { inputs: [a = [], b = [], dy = []], output }: KernelShapes): Convolution {
  if (op.includes('BackpropInput')) return [output, b, dy];
  return op.includes('BackpropFilter') ? [a, output, dy] : [a, b, output];
}

/** cuDNN pads both ends of an axis alike, so any more at one end is added to a copy. Null where none is needed. */
function evenlyPadded([x, filter, y]: Convolution, attrs: KernelShapes['attrs']): Shape | null {
  const { strides = [], dilations = [], explicit_paddings: paddings = [] } = attrs as Record<string, Shape>;
  const extraOf = (size: number, axis: number): number => {
    if (axis === 0 || axis === x.length - 1) return 0;
    if (attrs.padding !== 'SAME') return Math.abs((paddings[2 * axis] ?? 0) - (paddings[2 * axis + 1] ?? 0));
    const window = ((filter[axis - 1] ?? 1) - 1) * (dilations[axis] ?? 1) + 1;
    return Math.max(0, ((y[axis] ?? 1) - 1) * (strides[axis] ?? 1) + window - size) % 2;
  };
  return x.some(extraOf) ? x.map((size, axis) => size + extraOf(size, axis)) : null;
}

/** cuDNN is given float32 with the channels first. It has no part in a pointwise convolution, which is a matrix product. */
function layoutCopies(op: string, kernel: KernelShapes): number[] {
  const convolution = convolutionOf(op, kernel);
  const [x, filter, y] = convolution;
  const isPointwise = elementsOf(filter.slice(0, -2)) === 1 && String(x.slice(0, -1)) === String(y.slice(0, -1));
  // TensorFlow has depthwise kernels of its own, but for a single channel.
  if (isPointwise || (op.startsWith('Depthwise') && x.at(-1) !== 1)) return [];
  if (String(kernel.attrs.data_format).startsWith('NC')) return [elementsOf(filter)];
  const padded = evenlyPadded(convolution, kernel.attrs);
  return [...(padded ? [padded, padded] : [x]), filter, y].map(elementsOf);
}

const copiesOfInput =
  (count: number): ScratchRule =>
  ({ inputs: [x = []] }) =>
    Array(count).fill(elementsOf(x));

const copyOfEach: ScratchRule = ({ inputs, output }) => [...inputs, output].map(elementsOf);

/** A kernel takes up to three runs of axes, kept and reduced by turns. More are first brought together in a copy. */
const reduction: ScratchRule = ({ inputs: [x = []], axes }) => {
  const reduced = Array.from(axes ?? [], (axis) => (axis + x.length) % x.length);
  const areReduced = x.flatMap((size, axis) => (size > 1 ? reduced.includes(axis) : []));
  const runs = areReduced.filter((isReduced, at) => isReduced !== areReduced[at - 1]).length;
  return runs > 3 ? [elementsOf(x)] : [];
};

/** A heap serves for a few of many. Otherwise every row is sorted, with its indices. */
const topK: ScratchRule = (kernel) => {
  const [columns = 1, k = 1] = [kernel.inputs[0]?.at(-1), kernel.output.at(-1)];
  return columns > 1000 && k < 100 ? [] : copiesOfInput(k === columns ? 3 : 5)(kernel);
};

const CONVOLUTIONS =
  `Conv2D Conv2DBackpropInput Conv2DBackpropFilter Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2
  DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter`.split(/\s+/);

const GPU_RULES: ReadonlyMap<string, ScratchRule> = new Map<string, ScratchRule>([
  ...CONVOLUTIONS.map((op): [string, ScratchRule] => [op, (kernel) => layoutCopies(op, kernel)]),
  ...['Sum', 'Mean', 'Max', 'Min', 'Prod'].map((op) => [op, reduction] as const),
  ...['AvgPoolGrad', 'MaxPool3D', 'AvgPool3D', 'MaxPool3DGrad', 'Einsum'].map((op) => [op, copyOfEach] as const),
  ['AvgPool3DGrad', (kernel) => [...copyOfEach(kernel), ...copyOfEach(kernel)]],
  ['Softmax', copiesOfInput(2)],
  ['TopKV2', topK],
  ['Multinomial', (kernel) => [2 * (kernel.output[1] ?? 1) * elementsOf(kernel.inputs[0] ?? [])]],
]);

/** A convolution's gradients unroll the patches of enough samples to fill the working set, and at least one's. */
function unrolledPatches(op: string, kernel: KernelShapes): number[] {
  const [, filter, y] = convolutionOf(op, kernel);
  const positions = elementsOf(y.slice(1, -1));
  const patches = positions * elementsOf(filter.slice(0, -1));
  const perSample = patches + positions * (y.at(-1) ?? 1) + elementsOf(filter);
  return [Math.ceil(WORKING_SET_ELEMENTS / perSample) * patches];
}

function inBytes(blocks: number[]): number[] {
  return blocks.filter((elements) => elements > 0).map((elements) => elements * FLOAT_BYTES);
}

export function takesGpuScratch(op: string): boolean {
  return GPU_RULES.has(op);
}

/** The sizes of the blocks, without cuDNN's workspace. Where they are not all held at once, their sum is too high. */
export function gpuScratchOf(op: string, kernel: KernelShapes): number[] {
  return inBytes(GPU_RULES.get(op)?.(kernel) ?? []);
}

export function cpuScratchOf(op: string, kernel: KernelShapes): number[] {
  if (/^Conv[23]DBackprop/.test(op)) return inBytes(unrolledPatches(op, kernel));
  return GPU_RULES.get(op) === reduction || op === 'Einsum' ? gpuScratchOf(op, kernel) : [];
}

/** cuDNN may ask for a workspace for these, and TensorFlow tries each of its algorithms at every new shape. */
export function isConvolution(op: string): boolean {
  return CONVOLUTIONS.includes(op);
}
