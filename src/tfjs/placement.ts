// Which ops work in the host's memory though TensorFlow has a GPU. It follows the kernels that TensorFlow registers,
// and test/gpu/kernels.test.js holds it against the allocator.
import type { NativeOpAttr, TensorInfo } from './types.js';

/** As numbered in TensorFlow's C API. */
const TF_INT32 = 3;
const TF_STRING = 7;

const ALWAYS_ON_HOST = /^(?:LinSpace|Decode|Encode|UniqueV2|NonMaxSuppressionV5|BroadcastArgs|StaticRegex)|Summary/;

/** TensorFlow takes int32 for shapes, and works on it on the host. These have a real GPU kernel for it. */
const INT32_ON_GPU = new Set(
  'Bincount Cast Conv2D Cumprod Cumsum Diag GatherNd GatherV2 OneHot Prod Round Select SparseToDense Tile TopKV2 Transpose UnsortedSegmentSum'.split(
    ' ',
  ),
);

/** Later versions have a GPU kernel for these. */
const ON_HOST_IN_2_6 = ['Range', 'FloorMod'];
/** tfjs-node gives these no type or the wrong one, and TensorFlow goes by their input. */
const TYPED_BY_INPUT = ['ExpandDims', 'Mean'];
const TYPE_CODES: Record<string, number> = { int32: TF_INT32, string: TF_STRING };

export interface NativeOp {
  op: string;
  attrs: readonly NativeOpAttr[];
  inputs: readonly TensorInfo[];
}

function typeOf({ op, attrs, inputs }: NativeOp): unknown {
  if (TYPED_BY_INPUT.includes(op)) return TYPE_CODES[inputs[0]?.dtype ?? ''];
  return attrs.find(({ name }) => name === 'T' || name === (op === 'Range' ? 'Tidx' : 'Tparams'))?.value;
}

/** Whether an op leaves its results on the host. `version` is TensorFlow's. */
export function worksOnHost(call: NativeOp, version: string): boolean {
  const { op } = call;
  const type = typeOf(call);
  if (type === TF_INT32) return !INT32_ON_GPU.has(op);
  return type === TF_STRING || ALWAYS_ON_HOST.test(op) || (version.startsWith('2.6.') && ON_HOST_IN_2_6.includes(op));
}

/** Whether an op that works on the host still has its input copied to the GPU, as every other op does. */
export function readsOnGpu(op: string): boolean {
  return op === 'ZerosLike' || op === 'OnesLike';
}
