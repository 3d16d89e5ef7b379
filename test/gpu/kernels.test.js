// The rules for what a GPU's kernels take, and for where tensors lie, against TensorFlow's allocator.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { cardProject, MIB, nodeOnCard, onCard, profileOnCard } from '../support/card.js';

test('no kernel takes more scratch space than its rule says, nor much less', onCard, async () => {
  const scene = fileURLToPath(new URL('scratch-scene.js', import.meta.url));
  const { stdout, stderr, status } = await nodeOnCard([scene], cardProject());
  assert.equal(status, 0, stderr);
  const kernels = stdout.trim().split('\n').map(JSON.parse);
  assert.ok(kernels.filter(({ measured }) => measured > MIB).length > 35);
  const misses = kernels.filter(
    ({ measured, expected }) => measured > expected + MIB / 8 || measured < 0.75 * expected,
  );
  assert.deepEqual(misses, []);
});

test("plan's model of the allocator pads and refuses each block as TensorFlow's does", onCard, async () => {
  const scene = fileURLToPath(new URL('pool-scene.js', import.meta.url));
  for (const grows of ['false', 'true']) {
    const { stderr, status } = await nodeOnCard([scene], cardProject(), { TF_FORCE_GPU_ALLOW_GROWTH: grows });
    assert.equal(status, 0, stderr);
  }
});

/** Each leaves tensors of 4 MiB behind. The figure is how many of them have no memory on the first GPU. */
const PLACES = {
  'ids()': 1,
  'ids().add(ids())': 1,
  'ids().greater(ids())': 0.25,
  'floats(4).toInt()': 0,
  'floats(4).toInt().reshape([-1])': 1,
  'floats(4).flatten().toInt().add(ids())': 1,
  'floats(8).reshape([-1, 2]).argMax(1)': 0,
  'tf.oneHot(tf.zeros([1024], "int32"), 1024)': 0,
  'tf.topk(floats(4).reshape([-1, 4]), 4)': 0,
  'tf.multinomial(tf.ones([1024, 2]), 1024, 1)': 0,
  'ids().reshape([1024, -1]).transpose()': 0,
  'ids().tile([1])': 0,
  'used(ids(), (x) => x.toFloat())': 1,
  'used(ids(), (x) => x.div(2))': 1,
  'used(ids(), (x) => tf.ones([4]).gather(x))': 1,
  'used(ids(), (x) => x.reshape([2, -1]).toFloat())': 1,
  'used(ids().greater(ids()), (x) => x.logicalNot())': 0,
  'used(ids(), (x) => x.expandDims(0))': 1,
  'used(ids(), tf.zerosLike)': 1,
  'tf.stack([ids(), ids()]).mean(0)': 0,
  'tf.range(0, 2 ** 20)': 1,
  'tf.linspace(0, 1, 2 ** 20)': 1,
  'used(tf.linspace(0, 1, 2 ** 20), (x) => x.square())': 0,
  'tf.linspace(0, 1, 2 ** 20).reshape([2, -1])': 0,
  'tf.ones([2 ** 20])': 1,
  'used(tf.ones([2 ** 20]), (x) => x.square())': 0,
  'tf.ones([2 ** 20]).reshape([2, -1])': 0,
};
const PROGRAM = `const { snapshot } = require('tfjs-memlab');
const ids = () => tf.zeros([2 ** 20], 'int32');
const used = (x, work) => (work(x), x);
const cases = [${Object.keys(PLACES).map((source) => `() => ${source}`)}];
cases.forEach((make, at) => {
  const kept = tf.tidy(make);
  snapshot('case ' + at);
  tf.dispose(kept);
});
const model = tf.sequential({ layers: [tf.layers.embedding({ inputDim: 9, outputDim: 4, inputLength: 256 })] });
model.compile({ optimizer: 'sgd', loss: 'sparseCategoricalCrossentropy', metrics: ['accuracy'] });
model.fit(tf.zeros([4096, 256], 'int32'), tf.zeros([4096, 256, 1]), { batchSize: 512, verbose: 0 });`;

describe('tensors are counted where they lie', { ...onCard, concurrency: true }, () => {
  for (const cards of [1, 2]) {
    test(`on ${cards} card(s)`, async () => {
      const { out, status, stderr } = await profileOnCard(PROGRAM, { CARD_COUNT: String(cards) });
      assert.equal(status, 0, stderr);
      const labels = Object.keys(PLACES).map((_, at) => `case ${at}`);
      const { snapshots, requested } = openProfile(out, { wanted: labels });
      const partOf = ({ gap }, cause) => gap.reduce((sum, part) => sum + (cause.test(part.cause) ? part.bytes : 0), 0);
      const sources = Object.keys(PLACES);
      const onHost = requested.map(({ devices }, at) => [
        sources[at],
        Math.round(-partOf(devices[0], /or on the host/) / MIB) / 4 + 0,
      ]);
      assert.deepEqual(Object.fromEntries(onHost), PLACES);
      for (const { label, devices } of [...requested, ...snapshots]) {
        assert.equal(devices.length, cards);
        for (const device of devices) {
          const stray = Math.abs(partOf(device, /unexplained/)) + partOf(device, /no tensor owns/);
          assert.ok(stray <= 8192, `${label} on ${device.device}: ${JSON.stringify(device.gap)}`);
        }
      }
      const uploaded = requested[sources.indexOf('used(tf.ones([2 ** 20]), (x) => x.square())')].devices.at(-1);
      assert.equal(partOf(uploaded, /listed on the first GPU/), cards === 2 ? 4 * MIB : 0);
    });
  }
});
