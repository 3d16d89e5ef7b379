// Calls of TF.js's ops on random shapes. `int(low, high)` is seeded, and includes both ends.

export function opCases(tf, int) {
  const pick = (...choices) => choices[int(0, choices.length - 1)];
  const flip = () => pick(true, false);
  const dims = (rank = int(1, 4)) => Array.from({ length: rank }, () => int(1, 5));
  const x = (shape = dims()) => tf.randomUniform(shape, 0.1, 0.9, 'float32', 1);
  const ids = (shape, limit) => tf.randomUniform(shape, 0, limit, 'int32', 1);
  const axisOf = (tensor) => int(-tensor.rank, tensor.rank - 1);
  const on = (work, shape) => () => work(x(shape?.()));
  /** Runs the op forward and backward, with respect to each tensor. */
  const both = (op, ...tensors) => tf.grads((...inputs) => op(...inputs).sum())(tensors);
  const image = (rank = 4) => x([int(1, 3), ...Array.from({ length: rank - 2 }, () => int(6, 11)), int(1, 3)]);
  const pair = () => {
    const shape = dims();
    const other = shape.slice(int(0, shape.length)).map((size) => pick(size, 1));
    return flip() ? [x(shape), x(other)] : [x(other), x(shape)];
  };
  const padding = () => pick('same', 'valid');
  const each = (names, make) => Object.fromEntries(names.split(' ').map((name) => [name, () => make(tf[name])]));
  const short = (length = int(2, 6)) =>
    tf.tensor1d(
      Array.from({ length }, () => int(-4, 4) || 1),
      'int32',
    );

  return {
    ...each('abs ceil floor round sign neg reciprocal square sqrt rsqrt exp expm1 log log1p erf', (op) =>
      both(op, x()),
    ),
    ...each('sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh step', (op) => both(op, x())),
    ...each('relu relu6 leakyRelu elu selu sigmoid softplus softmax logSoftmax logSigmoid', (op) => both(op, x())),
    ...each('zerosLike onesLike isNaN isInf isFinite clone', (op) => op(x())),
    ...each('add sub mul div floorDiv mod pow maximum minimum squaredDifference atan2 divNoNan', (op) => op(...pair())),
    ...each('equal notEqual less lessEqual greater greaterEqual', (op) => op(...pair())),
    ...each('logicalAnd logicalOr logicalXor', (op) => op(...pair().map((t) => t.greater(0.5)))),
    ...each('sum mean prod max min logSumExp', (op) => {
      const t = x();
      return op(t, pick(undefined, axisOf(t), t.rank > 1 ? [0, -1] : [0]), flip());
    }),
    ...each('all any', (op) => op(x(dims(3)).greater(0.5), int(-3, 2), flip())),
    ...each('argMax argMin reverse', (op) => op(x(dims(3)), int(-3, 2))),
    ...each('cumsum cumprod', (op) => op(x(dims(3)), int(0, 2))),
    clip: on((t) => both((u) => u.clipByValue(0.2, 0.8), t)),
    prelu: on((t) => both(tf.prelu, t, x(t.shape.slice(-1)))),
    where: on((t) => tf.where(t.greater(0.5), t, 0)),
    addN: on((t) => tf.addN([t, t, t])),
    cast: on((t) => t.cast(pick('int32', 'bool', 'float32')).cast(pick('int32', 'bool', 'float32'))),
    spectra: on(
      (t) => [tf.abs(tf.spectral.ifft(tf.spectral.fft(tf.complex(t, t)))), tf.spectral.rfft(t)],
      () => [2, 8],
    ),
    lrn: () => both((t) => tf.localResponseNormalization(t), image()),
    batchNorm: on((t) => tf.batchNorm(t, ...Array.from({ length: 4 }, () => x(t.shape.slice(-1))))),
    topk: on((t) => Object.values(tf.topk(t, int(1, t.shape.at(-1))))),
    bincount: () => tf.bincount(ids(dims(1), 5), tf.tensor1d([]), int(5, 9)),
    segments: on((t) => tf.unsortedSegmentSum(t, ids([t.shape[0]], 3), int(3, 5))),
    matMul() {
      const [batch, m, k, n, flipsA, flipsB] = [dims(int(0, 2)), ...dims(3), flip(), flip()];
      const b = x([...pick(batch, []), ...(flipsB ? [n, k] : [k, n])]);
      return tf.matMul(x([...batch, ...(flipsA ? [k, m] : [m, k])]), b, flipsA, flipsB);
    },
    einsum() {
      const [b, i, j, k] = dims(4);
      return [tf.einsum('bij,bkj->bik', x([b, i, j]), x([b, k, j])), tf.einsum('ij->', x([i, j]))];
    },
    reshape: on((t) => t.reshape([t.shape[0], -1])),
    expandDims: on((t) => t.expandDims(int(0, t.rank))),
    transpose: on(
      (t) => t.transpose(pick([2, 0, 1], [1, 0, 2], undefined)),
      () => dims(3),
    ),
    tile: on((t) => t.tile(t.shape.map(() => int(1, 3)))),
    pad: on((t) => both((u) => u.pad(t.shape.map(() => [int(0, 2), int(0, 2)])), t)),
    mirrorPad: on((t) =>
      t.mirrorPad(
        t.shape.map(() => [int(0, 1), int(0, 1)]),
        'symmetric',
      ),
    ),
    concat: on((t) => both((a, b) => tf.concat([a, b, a], axisOf(t)), t, t.clone())),
    stack: on((t) => tf.stack([t, t, t], int(0, t.rank))),
    unstack: on((t) => tf.unstack(t, axisOf(t))),
    split: on(
      (t) => tf.split(t, pick(2, 3, [1, -1, 2]), pick(1, -2)),
      () => dims(3).with(1, 6),
    ),
    spaceToBatch() {
      const margins = [
        [1, 1],
        [0, 3],
      ];
      return tf.batchToSpaceND(tf.spaceToBatchND(x([int(1, 3), 4, 6, int(1, 3)]), [2, 3], margins), [2, 3], margins);
    },
    depthToSpace: on(
      (t) => tf.depthToSpace(t, 2),
      () => [...dims(3), 4 * int(1, 3)],
    ),
    diag: on(
      (t) => tf.diag(t),
      () => dims(int(1, 2)),
    ),
    slice: on((t) =>
      t.slice(
        t.shape.map((size) => int(0, size - 1)),
        pick(
          undefined,
          t.shape.map(() => pick(1, -1)),
        ),
      ),
    ),
    stridedSlice() {
      const t = x(dims(3).map((size) => size + 4));
      const three = (make) => [make(), make(), make()];
      const masks = pick([int(0, 7), int(0, 7)], [0, 0, 2 ** int(0, 2)], [0, 0, 0, int(0, 7)], [0, 0, 0, 0, int(0, 7)]);
      const step = masks.length === 2 ? () => pick(1, 2, -1) : () => 1;
      const steps = three(step);
      const [begin, end] = [steps.map((by) => by * int(-4, -3)), steps.map((by) => (by > 0 ? pick(-1, 9) : 0))];
      return tf.stridedSlice(
        t,
        begin.map((at) => Math.min(at, 3)),
        end,
        steps,
        ...masks,
      );
    },
    gather: on((t) => tf.gather(t, ids(dims(int(1, 2)), 1), int(0, t.rank - 1))),
    batchedGather: on(
      (t) => tf.gather(t, ids([t.shape[0], 3], 1), int(1, 2), 1),
      () => dims(3),
    ),
    gatherND: on((t) => tf.gatherND(t, ids([int(1, 4), int(1, t.rank)], 1))),
    scatterND: on((t) => tf.scatterND(ids([t.shape[0], 1], 6), t, t.shape.with(0, 6))),
    scatterUpdate: on(
      (t) => tf.tensorScatterUpdate(t, ids([2, 1], 1), x(t.shape.with(0, 2))),
      () => dims(2),
    ),
    sparseToDense: () => tf.sparseToDense(tf.tensor2d([[0, 0]], [1, 2], 'int32'), x([1]), dims(2)),
    oneHot: () => tf.oneHot(ids(dims(int(1, 2)), 2), int(2, 6), 1, 0, pick('int32', 'float32')),
    conv2d() {
      const t = image();
      const filter = x([int(1, 3), int(1, 3), t.shape[3], int(1, 4)]);
      const explicit = [
        [0, 0],
        [int(1, 2), int(0, 2)],
        [int(0, 2), int(0, 2)],
        [0, 0],
      ];
      tf.conv2d(t, filter, 1, pick(padding(), explicit), 'NHWC', [int(1, 2), int(1, 2)]);
      return both((a, b) => tf.conv2d(a, b, [int(1, 3), int(1, 3)], padding()), t, filter);
    },
    conv3d: () => both((a, b) => tf.conv3d(a, b, int(1, 2), padding()), x([2, 5, 6, 7, 2]), x([2, int(1, 3), 3, 2, 3])),
    depthwise() {
      const t = image();
      return both((a, b) => tf.depthwiseConv2d(a, b, int(1, 2), padding()), t, x([2, 3, t.shape[3], int(1, 2)]));
    },
    dilation() {
      const t = image();
      return both((a, b) => tf.dilation2d(a, b, 1, padding(), int(1, 2)), t, x([2, 3, t.shape[3]]));
    },
    ...each('maxPool avgPool', (op) => both((t) => op(t, [int(1, 3), int(2, 3)], int(1, 3), padding()), image())),
    ...each('maxPool3d avgPool3d', (op) => both((t) => op(t, int(2, 3), int(1, 2), padding()), image(5))),
    // The cpu backend's gradient fails on an image that is not square.
    resizeBilinear: () => both((t) => tf.image.resizeBilinear(t, dims(2)), x([int(1, 3), 6, 6, int(1, 3)])),
    resizeNearest: () => both((t) => tf.image.resizeNearestNeighbor(t, dims(2)), image()),
    crop: () => tf.image.cropAndResize(image(), x([3, 4]), [0, 0, 0], dims(2)),
    flip: () => tf.image.flipLeftRight(image()),
    fill: () => tf.fill(dims(), 1, pick('int32', 'float32')),
    range: () => [tf.range(int(-5, 5), int(6, 20), int(1, 4), 'int32'), tf.range(0, int(1, 3), pick(0.1, 0.25, 0.3))],
    linspace: () => tf.linspace(0, 1, int(1, 9)),
    multinomial: () => tf.multinomial(x([int(1, 4), 3]), int(1, 5), 1),
    broadcastArgs: () => tf.broadcastArgs(tf.ones(dims(1), 'int32'), tf.ones(dims(1), 'int32')),
    shapeArithmetic() {
      const [a, b] = [short(4), short(pick(1, 4))];
      const ops = 'add sub mul floorDiv maximum minimum equal less greater greaterEqual'.split(' ');
      const parts = [
        a.slice(1, 2),
        a.stridedSlice([3], [0], [-2]),
        a.gather([2, 0]),
        tf.stack(a.unstack()),
        ...a.split(2),
      ];
      return [...ops.map((op) => tf[op](a, b)), tf.concat(parts), a.prod(), a.toFloat().div(3).toInt(), a.abs().mod(3)];
    },
  };
}

/** Each of the built-in layers, with the shape of one sample. A list of shapes is for a layer with several inputs. */
export function layerCases(tf) {
  const each = (names, config, shape) => names.split(' ').map((name) => [name, () => tf.layers[name](config()), shape]);
  const none = () => ({});
  const conv = () => ({ filters: 3, kernelSize: 2, strides: 2, activation: 'relu' });
  const rnn = () => ({ units: 3, returnSequences: true, dropout: 0.1, recurrentDropout: 0.1 });
  const [steps, pixels, voxels] = [
    [6, 4],
    [6, 6, 2],
    [4, 4, 4, 2],
  ];
  return [
    ...each('elu reLU leakyReLU prelu thresholdedReLU flatten masking', none, steps),
    ...each('softmax', none, [4]),
    ...each('batchNormalization layerNormalization globalAveragePooling1d globalMaxPooling1d', none, steps),
    ...each('dropout spatialDropout1d gaussianDropout alphaDropout', () => ({ rate: 0.2 }), steps),
    ...each('gaussianNoise', () => ({ stddev: 1 }), steps),
    ...each('dense', () => ({ units: 3, kernelRegularizer: 'l1l2', kernelConstraint: 'maxNorm' }), steps),
    ...'elu hardSigmoid relu6 selu sigmoid softplus softsign tanh swish mish gelu logSoftmax'
      .split(' ')
      .flatMap((activation) => each('activation', () => ({ activation }), steps)),
    ...each('conv1d', conv, steps),
    ...each('conv2d conv2dTranspose separableConv2d depthwiseConv2d', conv, pixels),
    ...each('conv3d', conv, voxels),
    ...each('conv3dTranspose', conv, voxels),
    ...each('averagePooling1d maxPooling1d', () => ({ poolSize: 2 }), steps),
    ...each('averagePooling2d maxPooling2d', () => ({ poolSize: 2 }), pixels),
    ...each('averagePooling3d maxPooling3d', () => ({ poolSize: 2 }), voxels),
    ...each('globalAveragePooling2d globalMaxPooling2d zeroPadding2d upSampling2d', none, pixels),
    ...each('upSampling2d', () => ({ interpolation: 'bilinear' }), pixels),
    ...each('cropping2D', () => ({ cropping: 1 }), pixels),
    ...each('resizing centerCrop', () => ({ height: 4, width: 4 }), pixels),
    ...each('rescaling', () => ({ scale: 2, offset: 1 }), pixels),
    ...each('categoryEncoding', () => ({ numTokens: 4, outputMode: 'multiHot' }), [3]),
    ...each('embedding', () => ({ inputDim: 5, outputDim: 3, maskZero: true }), [6]),
    ...each('repeatVector', () => ({ n: 3 }), [4]),
    ...each('reshape', () => ({ targetShape: [3, 8] }), steps),
    ...each('permute', () => ({ dims: [2, 1] }), steps),
    ...each('simpleRNN gru lstm', rnn, steps),
    ...each('rnn', () => ({ cell: [tf.layers.lstmCell({ units: 2 }), tf.layers.gruCell({ units: 2 })] }), steps),
    ...each('bidirectional', () => ({ layer: tf.layers.lstm({ units: 2 }) }), steps),
    ...each('timeDistributed', () => ({ layer: tf.layers.dense({ units: 2 }) }), steps),
    ...each('convLstm2d', () => ({ filters: 2, kernelSize: 2 }), voxels),
    ...each('add average concatenate maximum minimum multiply', none, [steps, steps]),
    ...each('dot', () => ({ axes: -1, normalize: true }), [[4], [4]]),
  ];
}
