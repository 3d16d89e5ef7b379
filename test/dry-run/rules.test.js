// Holds each shape rule against the real kernel: every op that really runs is also inferred, and the two are compared.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { ShapeBinding } from '../../dist/src/dry-run/shape-binding.js';
import { infer, MissingRuleError, RULES } from '../../dist/src/tfjs/shapes/infer.js';
import { inferKernel, TRANSLATIONS } from '../../dist/src/tfjs/shapes/kernels.js';
import { fixtures, native, project } from '../support/programs.js';
import { loadTf } from '../support/tracking.js';
import { layerCases, opCases } from './op-cases.js';

const ROUNDS = 12;
const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');

function seeded(seed) {
  let state = seed;
  return (low, high) => {
    state = (state * 48_271) % 2_147_483_647;
    return low + (state % (high - low + 1));
  };
}

function runOps() {
  for (const [name, call] of Object.entries(opCases(tf, seeded(20_240_607)))) {
    for (let round = 0; round < ROUNDS; round++) assert.doesNotThrow(() => tf.tidy(() => void call()), name);
  }
}

/** TF.js itself has no gradient for a few layers, so those go forward alone. */
function runLayers() {
  for (const [name, make, shape] of layerCases(tf)) {
    // tfjs-node has no kernel for it.
    if (name === 'categoryEncoding' && tf.getBackend() === 'tensorflow') continue;
    tf.tidy(() => {
      const inputs = (Array.isArray(shape[0]) ? shape : [shape]).map((sample) => tf.ones([2, ...sample]));
      const layer = make();
      const forward = (...xs) => layer.apply(xs.length > 1 ? xs : xs[0], { training: true });
      forward(...inputs);
      const weights = layer.trainableWeights.map((weight) => weight.read());
      try {
        tf.engine().gradients(() => forward(...inputs).sum(), [...inputs, ...weights], null, true);
      } catch (error) {
        assert.match(error.message, /gradient/i, name);
      }
    });
  }
}

function runTraining() {
  const losses =
    `meanSquaredError meanAbsoluteError meanAbsolutePercentageError meanSquaredLogarithmicError squaredHinge
    hinge categoricalHinge logcosh categoricalCrossentropy binaryCrossentropy kullbackLeiblerDivergence poisson
    cosineProximity sparseCategoricalCrossentropy`.split(/\s+/);
  const initializers = `zeros ones randomUniform randomNormal truncatedNormal identity varianceScaling glorotUniform
    glorotNormal heNormal heUniform leCunNormal leCunUniform orthogonal`.split(/\s+/);
  const optimizers = ['sgd', 'momentum', 'adagrad', 'adadelta', 'adam', 'adamax', 'rmsprop'];
  losses.forEach((loss, at) => {
    const kernelInitializer = tf.initializers[initializers[at]]({});
    const model = tf.sequential({ layers: [tf.layers.dense({ units: 3, inputShape: [3], kernelInitializer })] });
    model.compile({ optimizer: tf.train[optimizers[at % optimizers.length]](0.1, 0.9), loss, metrics: ['accuracy'] });
    model.model.makeTrainFunction()([tf.ones([2, 3]), tf.ones([2, loss.startsWith('sparse') ? 1 : 3])]);
  });
  const [truth, guess] = [tf.ones([2, 3]), tf.fill([2, 3], 0.5)];
  for (const [name, metric] of Object.entries(tf.metrics))
    metric(name.startsWith('sparse') ? tf.ones([2]) : truth, guess);
  for (const [name, loss] of Object.entries(tf.losses)) {
    const third = name === 'cosineDistance' ? [1] : [];
    tf.grad((x) => (name === 'computeWeightedLoss' ? loss(x) : loss(truth, x, ...third)))(guess);
  }
}

/** Runs each op on a ShapeBinding beside the real one, and returns the names of those that it compared. */
async function comparingBindings(work) {
  const backend = tf.findBackend('tensorflow');
  const real = backend.binding;
  const shapes = new ShapeBinding();
  const twins = new Map();
  const compared = new Set();
  const mismatches = [];
  const createTensor = (...args) => {
    const id = real.createTensor(...args);
    twins.set(id, shapes.createTensor(...args));
    return id;
  };
  const executeOp = (op, attrs, ids, count) => {
    const outputs = real.executeOp(op, attrs, ids, count);
    if (op.startsWith('Encode')) return outputs;
    const inferred = shapes.executeOp(
      op,
      attrs,
      ids.map((id) => twins.get(id)),
    );
    const outline = (list) => JSON.stringify(list.map(({ shape, dtype }) => [shape, dtype]));
    if (outline(inferred) !== outline(outputs)) mismatches.push(`${op}: ${outline(inferred)}, not ${outline(outputs)}`);
    for (const [at, { id }] of outputs.entries()) twins.set(id, inferred[at].id);
    compared.add(op);
    return outputs;
  };
  backend.binding = Object.create(real, { createTensor: { value: createTensor }, executeOp: { value: executeOp } });
  try {
    await work();
  } finally {
    backend.binding = real;
  }
  assert.deepEqual(mismatches, []);
  return compared;
}

async function runFiles() {
  const int = seeded(7);
  for (const channels of [1, 3, 4]) {
    const image = tf.zeros([int(3, 40), int(3, 40), channels], 'int32');
    for (const wanted of [0, 1, 3]) tf.node.decodePng(await tf.node.encodePng(image), wanted);
    if (channels === 4) continue;
    for (const ratio of [1, 2]) tf.node.decodeJpeg(await tf.node.encodeJpeg(image, '', 90, ratio === 2), 0, ratio);
  }
  const bmp = Buffer.alloc(54 + 3 * 4 * 5);
  bmp.write('BM');
  for (const [at, value] of [
    [10, 54],
    [14, 40],
    [18, 4],
    [22, 5],
    [28, 24],
  ])
    bmp.writeUInt16LE(value, at);
  tf.node.decodeImage(bmp);
  const frame = '21f9040000000000' + '2c000000000100010000' + '0202440100';
  tf.node.decodeImage(Buffer.from(`47494638396101000100800000ffffff000000${frame}${frame}3b`, 'hex'));
  const writer = tf.node.summaryFileWriter(project());
  writer.scalar('loss', 1, 1);
  writer.histogram('weights', tf.tensor1d([1, 2, 4]), 1);
  writer.flush();
}

describe('against native TensorFlow', native, () => {
  test('every rule gives the shapes and dtypes of the real op', async () => {
    const compared = await comparingBindings(async () => {
      runOps();
      runLayers();
      runTraining();
      await runFiles();
    });
    assert.deepEqual(
      [...RULES.keys()].filter((op) => !compared.has(op)),
      [],
    );
  });

  test("the only kernels of tfjs-node with no rule are those whose output's size depends on values", () => {
    const folder = path.join(fixtures, 'node_modules/@tensorflow/tfjs-node-gpu/dist/kernels');
    const sources = readdirSync(folder)
      .filter((name) => name.endsWith('.js'))
      .map((name) => readFileSync(path.join(folder, name), 'utf8'));
    const ops = sources.flatMap((source) =>
      [...source.matchAll(/execute\w+\((?:tfjs_1\.|')(\w+)/g)].map(([, op]) => op),
    );
    assert.ok(ops.length > 130);
    assert.deepEqual(
      ops.filter((op) => !RULES.has(op)),
      ['NonMaxSuppressionV3', 'NonMaxSuppressionV4', 'NonMaxSuppressionV5', 'StaticRegexReplace', 'UniqueV2'],
    );
  });
});

test("every kernel of the cpu backend is inferred with its real shapes, dtypes and short lists' values", async () => {
  await tf.setBackend('cpu');
  const compared = new Set();
  const mismatches = new Set();
  for (const config of tf.getKernelsForBackend('cpu')) {
    const { kernelName, kernelFunc } = config;
    config.kernelFunc = (call) => {
      const result = kernelFunc(call);
      const operandOf = ({ shape, dtype, dataId }) => ({ shape, dtype, values: call.backend.readSync(dataId) });
      const inputs = Object.values(call.inputs).filter(Boolean).map(operandOf);
      const inferred = inferKernel(kernelName, inputs, call.attrs ?? {});
      const outline = (list) =>
        JSON.stringify(
          list.map(({ shape, dtype, values }, at) => [
            shape,
            dtype,
            inferred[at]?.values && Array.from(values, (value) => value.toFixed(3)),
          ]),
        );
      const real = outline([result].flat().map(operandOf));
      if (outline(inferred) !== real) mismatches.add(`${kernelName}: ${outline(inferred)}, not ${real}`);
      compared.add(kernelName);
      return result;
    };
  }
  runOps();
  runLayers();
  runTraining();
  const int = seeded(11);
  for (let round = 0; round < ROUNDS; round++) {
    const image = tf.ones([1, int(6, 12), int(6, 12), 2]);
    const rounding = ['floor', 'round', 'ceil'][round % 3];
    tf.conv2d(image, tf.ones([3, 3, 2, 4]), int(1, 3), int(0, 2), 'NHWC', 1, rounding);
    tf.conv2d(image.transpose([0, 3, 1, 2]), tf.ones([3, 2, 2, 4]), int(1, 3), 'valid', 'NCHW');
    tf.maxPool(image, 3, int(1, 3), 1, rounding);
    tf.fused.depthwiseConv2d({ x: image, filter: tf.ones([2, 2, 2, 2]), strides: int(1, 2), pad: 'same' });
    tf.image.rotateWithOffset(image, 1);
    tf.image.transform(image, tf.ones([1, 8]), 'nearest', 'constant', 0, [int(2, 5), 3]);
    tf.searchSorted(tf.ones([2, 5]), tf.ones([2, int(1, 5)]));
    tf.bitwiseAnd(tf.ones([3], 'int32'), tf.ones([3], 'int32'));
  }
  assert.deepEqual([...mismatches], []);
  assert.deepEqual(
    Object.keys(TRANSLATIONS).filter((kernel) => !compared.has(kernel)),
    [],
  );
});

test('an op with no rule is named', () => {
  assert.throws(() => infer('Cholesky', [], {}), new MissingRuleError('Cholesky'));
  assert.throws(() => infer('UniqueV2', [], {}), /UniqueV2: the size of its output depends on values/);
});

test('shapes that do not go together fail, as they do in a real run', () => {
  const of = (...shape) => ({ shape, dtype: 'float32', values: null });
  assert.throws(() => infer('Add', [of(2, 3), of(4)], {}), /Add: Incompatible shapes/);
  assert.throws(() => infer('Reshape', [of(2, 3), { ...of(1), values: [4] }], {}), /6 values/);
  assert.throws(() => infer('Reshape', [of(2, 3), of(1)], {}), /depends on values/);
});
