// Which ops work in the host's memory though TensorFlow has a GPU. It follows the kernels that TensorFlow registers,
// and test/gpu/kernels.test.js holds it against the allocator.
import type { NativeOpAttr } from './types.js';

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

/** Such an op leaves its results on the host. Any other first copies to the GPU those of its inputs that are not there. */
export function worksOnHost(op: string, attrs: readonly NativeOpAttr[], version: string): boolean {
  const type = attrs.find(({ name }) => name === 'T' || name === (op === 'Range' ? 'Tidx' : 'Tparams'))?.value;
  if (type === TF_INT32) return !INT32_ON_GPU.has(op);
  if (type === TF_STRING || ALWAYS_ON_HOST.test(op)) return true;
  // Later versions have a GPU kernel for it.
  return op === 'Range' && version.startsWith('2.6.');
}
