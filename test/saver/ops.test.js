// Every op and layer, on inputs that are still to be computed, gives what it gives without the saver, or throws there.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { layerCases, opCases } from '../dry-run/op-cases.js';
import { assertAllSame, BACKENDS, seeded, tf } from './twice.js';

const LARGE = 4096;
/** These differ between two plain runs: one draws numbers, and the other's gradient adds to memory that is not cleared. */
const UNREPEATABLE = { tensorflow: ['multinomial'], wasm: ['conv3d', 'conv3dTranspose'], cpu: [] };

/** A small tensor that is cut from a large one, and so is deferred along with all that reads it. */
function pending(shape, low = -2, high = 2, dtype = 'float32', seed = 1) {
  const ones = tf.fill([LARGE], 1).slice(0, tf.util.sizeFromShape(shape)).reshape(shape).cast(dtype);
  return ones.mul(tf.randomUniform(shape, low, high, dtype, seed));
}

/** An error must come inside the `tidy`, from the op's own line. */
function caughtInside(call) {
  return () =>
    tf.tidy(() => {
      try {
        return call();
      } catch (error) {
        return error.message.split('\n')[0];
      }
    });
}

const x = (...shape) => pending(shape);
const [image, filter] = [() => x(1, 6, 6, 2), () => x(3, 3, 2, 4)];

function oddCalls() {
  const ids = (...values) => pending([values.length], 0, 0, 'int32').add(tf.tensor1d(values, 'int32'));
  const unary =
    `abs neg exp relu step sign square sqrt sigmoid softmax floor isNaN logicalNot zerosLike onesLike sum mean
    max min prod all argMax cumsum reverse transpose unstack clone`.split(/\s+/);
  const binary = 'add sub mul div pow maximum equal less logicalAnd squaredDifference matMul'.split(' ');
  const typed = (dtype) => x(4, 4).cast(dtype);
  const dtypes = ['float32', 'int32', 'bool'];
  const others = [
    (t) => t.tile([2, 1]),
    (t) => t.slice([1, 1]),
    (t) => tf.concat([t, t], -1),
    (t) => tf.stack([t, t]),
    (t) => tf.split(t, 2),
    (t) => t.pad([0, 1].map((size) => [size, size])),
    (t) => t.gather([1]),
    (t) => tf.where(typed('bool'), t, t),
    (t) => dtypes.map((dtype) => t.cast(dtype).add(t.cast(dtype))),
  ];
  return [
    ...dtypes.flatMap((dtype) => [
      ...unary.map((op) => () => tf[op](typed(dtype))),
      ...others.map((op) => () => op(typed(dtype))),
      ...binary.flatMap((op) => dtypes.map((other) => () => tf[op](typed(dtype), typed(other)))),
    ]),
    ...['sum', 'max', 'min', 'mean', 'argMax', 'cumsum', 'reverse'].flatMap((op) =>
      [2, -3, [], 0.5].map((axis) => () => tf[op](x(3, 4), axis)),
    ),
    ...['sum', 'exp', 'softmax', 'transpose', 'argMax', 'cumsum'].map((op) => () => tf[op](x())),
    () => x(2, 3).add(x(4, 5)),
    () => x(2, 3).matMul(x(4, 5)),
    () => x(2, 2, 3).matMul(x(3, 3, 5)),
    () => x(2, 1, 2, 1, 2, 1, 2).add(x(1, 2, 1, 2, 1, 2, 1)),
    () => x(2, 3).reshape([4, -1]),
    () => x(2, 3).reshape([-1, -1]),
    () => x(2, 3).reshape([-2, -3]),
    () => x(2, 3).slice([1, 1], [2, 2]),
    () => x(2, 3).slice([-1, 0]),
    () => x(2, 3).slice([0, 0], [0, 2]).exp(),
    () => x(2, 3).transpose([0, 0]),
    () => x(2, 3).tile([0, 1]),
    () => x(2, 3).expandDims(-5),
    () => x(2, 3).unstack(-1),
    () => tf.stack([x(2, 3), x(2, 3)], -1),
    () => tf.stack([x(2, 3), x(3, 2)]),
    () => tf.addN([x(2, 3), x(2, 3)]),
    () => tf.concat([x(2, 3), x(3, 2)]),
    () => tf.concat([x(2, 3), x(2, 3).toInt()]),
    () => tf.split(x(5, 3), [1, 2]),
    () => tf.split(x(5, 3), 2),
    () => tf.pad(x(4), [[-1, 0]]),
    () => tf.mirrorPad(x(4), [[3, 3]], 'reflect'),
    () => tf.softmax(x(3, 4), 0),
    () => tf.prelu(x(3, 4), x(5)),
    () => tf.prelu(x(4), x(3, 4)),
    () => tf.clipByValue(x(3, 4), 1, 1),
    () => tf.batchNorm(x(2, 4), x(3), x(3)),
    () => tf.batchNorm(x(2, 4), x(2, 4), x(2, 4).abs()),
    () => tf.batchNorm(x(2, 4), x(4), x(4).abs(), x(1), x(1)),
    () => tf.fill([LARGE], 1.5, 'int32'),
    () => tf.oneHot(ids(1, 7), 3, 2.5, -1),
    () => x(3, 2).gather(ids(7)),
    () => x(3, 2).gather(ids(-1)),
    () => x(3, 2).gather(ids(1, 0), -1),
    () => x(3, 2).gather(ids(1).reshape([])),
    () => tf.unsortedSegmentSum(x(2, 2), ids(0, 5), 2),
    () => tf.conv2d(image(), filter(), 1, 1),
    () => tf.conv2d(image(), x(7, 7, 2, 4), 1, 'valid'),
    () => tf.conv2d(x(1, 2, 6, 6), filter(), 1, 'same', 'NCHW'),
    () => tf.conv2dTranspose(x(1, 6, 6, 4), filter(), [1, 9, 9, 2], 1, 'same'),
    () => tf.conv3d(x(1, 5, 5, 5, 1), x(2, 2, 2, 1, 1), 1, 'same', 'NDHWC', 2),
    () => tf.depthwiseConv2d(image(), filter(), [1, 2], 'same'),
    () => tf.maxPool(image(), 9, 1, 'valid'),
    () => tf.maxPool(image(), 1, 1, 'same'),
    () => tf.image.resizeBilinear(image(), [3, 3], true, true),
    () => tf.image.resizeNearestNeighbor(image(), [0, 3]),
    () => tf.depthwiseConv2d(image(), filter(), 1, 'same', 'NHWC', 2),
    () => tf.fused.matMul({ a: x(3, 4), b: x(4, 5), bias: x(2, 3, 5) }),
    () => tf.fused.matMul({ a: x(3, 4), b: x(4, 1), bias: x(5) }),
  ];
}

/** Metrics and masks do these. */
function countingCalls() {
  const [flags, counts] = [() => x(4, 4).greater(0), () => x(4, 4).mul(9).toInt()];
  return [
    ...['mean', 'sum', 'zerosLike', 'onesLike', 'transpose'].flatMap((op) => [
      () => tf[op](flags()),
      () => tf[op](counts()),
    ]),
    ...['add', 'sub', 'mul', 'maximum', 'minimum', 'equal', 'less'].map(
      (op) => () => tf[op](counts(), counts().reverse()),
    ),
    () => [flags().mean(1), counts().sum(0), flags().toInt(), flags().tile([2, 1]), tf.concat([flags(), flags()])],
  ];
}

function fusedCalls() {
  return ['linear', 'relu', 'relu6', 'elu', 'sigmoid', 'leakyrelu', 'prelu', 'unknown'].flatMap((activation) => {
    const fusion = (size) => ({
      bias: x(size),
      activation,
      preluActivationWeights: activation === 'prelu' ? x(size) : undefined,
      leakyreluAlpha: 0.3,
    });
    const window = () => ({ x: image(), filter: filter(), strides: 1, pad: 'same' });
    return [
      () => tf.fused.matMul({ a: x(3, 4), b: x(4, 5), ...fusion(5) }),
      () => tf.fused.conv2d({ ...window(), ...fusion(4) }),
      () => tf.fused.depthwiseConv2d({ ...window(), ...fusion(8) }),
    ];
  });
}

function trainLayer(make, shape) {
  const inputs = (Array.isArray(shape[0]) ? shape : [shape]).map((sample) => pending([2, ...sample], 0, 2));
  const layer = make();
  const forward = () => layer.apply(inputs.length > 1 ? inputs : inputs[0], { training: true });
  const output = forward();
  const weights = layer.trainableWeights.map((weight) => weight.read());
  return [output, tf.engine().gradients(() => forward().square().sum(), [...inputs, ...weights], null, true)];
}

for (const [backend, options] of BACKENDS) {
  test(`every op, odd call and layer is the same on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    const casesOf = (seed) => opCases({ ...tf, randomUniform: pending }, seeded(seed));
    const cases = Object.keys(casesOf(1)).filter((name) => !UNREPEATABLE[backend].includes(name));
    const calls = [
      ...[11, 77_777].flatMap((seed) => cases.map((name) => [name, () => casesOf(seed)[name]()])),
      // The wasm kernels check little, and answer a bad call with whatever lay in their memory.
      ...(backend === 'wasm' ? [] : oddCalls()).map((call, at) => [`odd call ${at}: ${call}`, call]),
      ...countingCalls().map((call, at) => [`counting call ${at}`, call]),
      ...fusedCalls().map((call, at) => [`fused call ${at}`, call]),
      ...layerCases(tf)
        .filter(([name]) => !UNREPEATABLE[backend].includes(name))
        .map(([name, make, shape]) => [name, () => trainLayer(make, shape)]),
    ];
    const outcomes = await assertAllSame(calls.map(([name, call]) => [name, caughtInside(call)]));
    // One input takes three.
    const deferring = outcomes.filter(({ deferred }) => deferred > 3).length;
    assert.ok(deferring > 0.75 * calls.length, `${deferring} of ${calls.length} calls deferred kernels of their own`);
  });
}
