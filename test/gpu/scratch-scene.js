// Runs ops on the card. For each, it prints the scratch space that the allocator saw and that the rules give.
import { createRequire } from 'node:module';
import path from 'node:path';
import { loadedBinding } from '../../dist/src/probes/binding-watch.js';
import { loadKoffi } from '../../dist/src/probes/koffi.js';
import { openAllocators } from '../../dist/src/probes/tf-allocators.js';
import { gpuScratchOf } from '../../dist/src/tfjs/scratch.js';

const tf = createRequire(path.resolve('program.cjs'))('@tensorflow/tfjs-node-gpu');
const [pool] = openAllocators(loadKoffi(), loadedBinding(), true).pools;
const x = (...shape) => tf.fill(shape, 1);
const ids = (...shape) => tf.zeros(shape, 'int32');
const both = (op, ...inputs) => tf.grads(op)(inputs);
const convolve = (op, input, filter, ...settings) => both((a, b) => op(a, b, ...settings), x(...input), x(...filter));
const [images, volumes, square] = [
  [16, 64, 64, 16],
  [16, 16, 16, 16, 16],
  [1024, 1024],
];

const CASES = {
  'a convolution': () => convolve(tf.conv2d, images, [3, 3, 16, 64], 1, 'same'),
  'a large filter': () => convolve(tf.conv2d, [16, 8, 8, 512], [3, 3, 512, 512], 1, 'valid'),
  'a stride with uneven padding': () => convolve(tf.conv2d, images, [3, 3, 16, 8], 2, 'same'),
  'an even window': () => convolve(tf.conv2d, images, [4, 4, 16, 8], 1, 'same'),
  'a dilation': () => tf.conv2d(x(...images), x(2, 2, 16, 8), 1, 'same', 'NHWC', 2),
  'a pointwise convolution': () => convolve(tf.conv2d, images, [1, 1, 16, 64], 1, 'same'),
  'the same with a stride': () => convolve(tf.conv2d, images, [1, 1, 16, 32], 2, 'same'),
  'one channel': () => convolve(tf.conv2d, [64, 64, 64, 1], [3, 3, 1, 8], 1, 'valid'),
  'one dimension': () => convolve(tf.conv1d, [64, 1024, 16], [5, 16, 32], 1, 'same'),
  'three dimensions': () => convolve(tf.conv3d, volumes, [3, 3, 3, 16, 8], 2, 'same'),
  depthwise: () => convolve(tf.depthwiseConv2d, images, [3, 3, 16, 2], 1, 'same'),
  'depthwise on one channel': () => convolve(tf.depthwiseConv2d, [64, 64, 64, 1], [3, 3, 1, 8], 1, 'same'),
  pooling: () => [tf.maxPool, tf.avgPool].map((op) => both((a) => op(a, 3, 2, 'same'), x(...images))),
  'pooling in three dimensions': () =>
    [tf.maxPool3d, tf.avgPool3d].map((op) => both((a) => op(a, 2, 2, 'valid'), x(...volumes))),
  softmax: () => [tf.softmax, tf.logSoftmax].map((op) => both(op, x(...square))),
  reductions: () => [[0], [-1], [1, 2], [0, 3], [0, 2], [1, 3]].map((axes) => x(32, 32, 32, 32).mean(axes)),
  'top k': () =>
    [
      [1024, 5],
      [1024, 500],
      [256, 5],
      [256, 256],
    ].map(([columns, k]) => tf.topk(x(2048, columns), k)),
  sampling: () => [tf.multinomial(x(...square), 3, 1), x(...square).argMax(1)],
  einsum: () => tf.einsum('bihd,bjhd->bihj', x(16, 256, 4, 64), x(16, 256, 4, 64)),
  products: () => both(tf.matMul, x(16, 256, 256), x(16, 256, 256)),
  normalization: () =>
    both((a) => tf.localResponseNormalization(tf.batchNorm(a, x(16), x(16), x(16), x(16))), x(...images)),
  resizing: () =>
    both((a) => tf.image.resizeNearestNeighbor(tf.image.resizeBilinear(a, [96, 96]), [128, 128]), x(...images)),
  indexing: () => both((a) => tf.gather(a, ids(4096)).cumsum(1).transpose(), x(1000, 256)),
  joining: () => both((a) => tf.stack(tf.concat([a, a], 1).split(4, 1), 1).tile([1, 2, 1]), x(...square)),
};

const backend = tf.backend();
let name;
for (const method of ['executeSingleOutput', 'executeMultipleOutputs']) {
  const execute = backend[method].bind(backend);
  backend[method] = (op, opAttrs, inputs, count) => {
    const axes = backend.tensorMap.get(inputs[1]?.dataId ?? inputs[0].dataId)?.values;
    pool.resetPeak();
    const result = execute(op, opAttrs, inputs, count);
    const { peakBytes, inUseBytes } = pool.stats();
    const attrs = Object.fromEntries(opAttrs.map(({ name, value }) => [name, value]));
    const kernel = { inputs: inputs.map(({ shape }) => shape), output: [result].flat()[0].shape, attrs, axes };
    const expected = gpuScratchOf(op, kernel).reduce((sum, bytes) => sum + bytes, 0);
    console.log(JSON.stringify({ name, op, measured: peakBytes - inUseBytes, expected }));
    return result;
  };
}
// Nothing is freed, since a block that filled a hole would be padded.
for (name in CASES) {
  backend.disposeData = () => true;
  CASES[name]();
}
