import {
  type Attrs,
  dim,
  each,
  like,
  listIn,
  type Operand,
  type Rule,
  type RuleTable,
  type Shape,
  shaped,
} from '../operand.js';

function listAttr(attrs: Attrs, name: string): number[] {
  return (attrs[name] ?? []) as number[];
}

/**
 * The output of a window that slides over `x`. `window` has a size for each spatial axis. tfjs-node lists strides,
 * dilations and window sizes with the channels last, whatever the data's format.
 */
function slide(x: Operand, window: Shape, channels: (inputChannels: number) => number, attrs: Attrs): Operand {
  const channelsFirst = String(attrs.data_format).startsWith('NC');
  const firstSpatial = channelsFirst ? 2 : 1;
  const paddings = listAttr(attrs, 'explicit_paddings');
  const space = window.map((size, at) => {
    const axis = firstSpatial + at;
    const stride = listAttr(attrs, 'strides')[at + 1] ?? 1;
    if (attrs.padding === 'SAME') return Math.ceil(dim(x.shape, axis) / stride);
    const dilation = listAttr(attrs, 'rates' in attrs ? 'rates' : 'dilations')[at + 1] ?? 1;
    const padded = dim(x.shape, axis) + (paddings[2 * axis] ?? 0) + (paddings[2 * axis + 1] ?? 0);
    const length = Math.floor((padded - (size - 1) * dilation - 1) / stride) + 1;
    if (length < 0) throw new Error(`Computed output size would be negative: a window of [${window}] on [${x.shape}]`);
    return length;
  });
  const depth = channels(dim(x.shape, channelsFirst ? 1 : -1));
  return shaped([dim(x.shape, 0), ...(channelsFirst ? [depth, ...space] : [...space, depth])], x.dtype);
}

const convolve: Rule = ([x, { shape }], attrs) => slide(x, shape.slice(0, -2), () => dim(shape, -1), attrs);
const pool: Rule = ([x], attrs) => slide(x, listAttr(attrs, 'ksize').slice(1, -1), (depth) => depth, attrs);
/** The gradient of something whose shape is given as an input. */
const sizedBy =
  (input: 0 | 1): Rule =>
  (inputs) =>
    shaped(listIn(inputs[input]), 'float32');

/** Convolutions and pooling. */
export const WINDOW_RULES: RuleTable = {
  ...each('Conv2D Conv3D', convolve),
  DepthwiseConv2dNative: ([x, { shape }], attrs) =>
    slide(x, shape.slice(0, 2), (depth) => depth * dim(shape, 3), attrs),
  Dilation2D: ([x, { shape }], attrs) => slide(x, shape.slice(0, 2), (depth) => depth, attrs),
  ...each('MaxPool MaxPool3D AvgPool AvgPool3D', pool),
  ...each('Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput', sizedBy(0)),
  ...each('Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter', sizedBy(1)),
  ...each('AvgPoolGrad AvgPool3DGrad', sizedBy(0)),
  ...each('MaxPoolGrad MaxPool3DGrad Dilation2DBackpropInput', like(0)),
  Dilation2DBackpropFilter: like(1),
};
