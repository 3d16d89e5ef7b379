import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderByLayer } from '../../../dist/reporters/views/by-layer.js';
import { layerView } from '../../../dist/src/core/views/by-layer.js';
import { readMemprofile } from '../../../dist/src/formats/memprofile-reader.js';
import { loadTf, track } from '../../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
const namesOf = (list) => list.map(({ name }) => name);
const dense = (name, units, more) => tf.layers.dense({ name, units, activation: 'relu', ...more });

test('a nested model is one line, and layers come in the order that they ran', async () => {
  const profile = await track(() => {
    const backbone = tf.sequential({
      name: 'backbone',
      layers: [dense('z', 64, { inputShape: [32] }), dense('a', 16)],
    });
    const model = tf.sequential({ layers: [backbone, dense('head', 2)] });
    const optimizer = tf.train.adam();
    for (let step = 0; step < 2; step++)
      tf.tidy(() => void optimizer.minimize(() => model.apply(tf.ones([1, 32])).sum()));
  });
  const peak = profile.snapshot('peak');
  const view = layerView(profile, peak);
  assert.deepEqual(namesOf(view.layers), ['backbone/z', 'backbone/a', 'head']);
  assert.deepEqual(namesOf(view.groups), ['backbone']);
  assert.equal(view.groups[0].parameterBytes, 4 * (33 * 64 + 65 * 16));
  assert.equal(view.groups[0].afterBytes, view.layers[1].afterBytes);

  // With a batch of one, the peak is in the update, when the saved activations have gone.
  assert.equal(view.total.savedBytes, 0);
  assert.ok(view.layers[0].savedInForwardBytes >= 4 * 64);
  assert.match(renderByLayer(profile, peak, view), /Had saved\n *backbone \(2 layers\) +12\.31 KiB /);
});

test("the memory after a layer leaves out the layer's own temporaries", async () => {
  tf.disposeVariables();
  const profile = await track(() => {
    const layers = [tf.layers.layerNormalization({ name: 'norm', inputShape: [100] }), dense('out', 1)];
    const model = tf.sequential({ layers });
    const input = tf.ones([10, 100]);
    tf.tidy(() => void model.apply(input));
  });
  const [norm] = layerView(profile, profile.snapshot('peak')).layers;
  assert.equal(norm.afterBytes, 4 * (200 + 101 + 2 * 10 * 100));
});

test("a GraphModel's nodes are layers, and each weight stands before the node that uses it", async () => {
  const float = { type: 'DT_FLOAT' };
  const node = (name, op, ...input) => ({ name, op, input, attr: { T: float, dtype: float } });
  const weightSpecs = [
    { name: 'net/second/kernel', shape: [8, 2], dtype: 'float32' },
    { name: 'net/first/kernel', shape: [4, 8], dtype: 'float32' },
  ];
  const nodes = [
    node('x', 'Placeholder'),
    ...weightSpecs.map(({ name }) => node(name, 'Const')),
    node('net/second/MatMul', 'MatMul', 'net/first/Relu', 'net/second/kernel'),
    node('net/first/Relu', 'Relu', 'net/first/MatMul'),
    node('net/first/MatMul', 'MatMul', 'x', 'net/first/kernel'),
  ];
  const artifacts = { modelTopology: { node: nodes, versions: {} }, weightSpecs, weightData: new ArrayBuffer(4 * 48) };
  const profile = await track(() => {
    const model = tf.loadGraphModelSync(tf.io.fromMemorySync(artifacts));
    tf.tidy(() => void model.predict(tf.ones([3, 4])));
  });
  const view = layerView(profile, profile.snapshot('peak'));
  assert.deepEqual(
    namesOf(view.layers).map((name) => name.slice('net/'.length)),
    ['first/kernel', 'first/MatMul', 'first/Relu', 'second/kernel', 'second/MatMul'],
  );
  assert.deepEqual(
    view.groups.map(({ name, parameterBytes }) => [name, parameterBytes]),
    [
      ['net', 4 * 48],
      ['net/first', 4 * 32],
      ['net/second', 4 * 16],
    ],
  );
});

test("a pytorch_memlab report's layers come from its names, and are marked as inferred", () => {
  const rule = '-'.repeat(79);
  const report = `Element type                                            Size  Used MEM
${rule}
Storage on cuda:0
body.0.weight                                     (256, 256)   256.00K
body.0.weight.grad                                (256, 256)   256.00K
body.2.weight                                     (128, 256)   128.00K
Tensor0                                             (7, 256)     7.00K
${rule}
Total Tensors: 165632 \tUsed Memory: 647.00K
${rule}
`;
  const profile = readMemprofile(Buffer.from(report));
  const view = layerView(profile, profile.snapshots[0]);
  assert.deepEqual(
    view.layers.map(({ name, parameterBytes, gradientBytes }) => [name, parameterBytes / 1024, gradientBytes / 1024]),
    [
      ['body.0', 256, 256],
      ['body.2', 128, 0],
    ],
  );
  assert.equal(view.total.bytes, 647 * 1024);
  assert.match(renderByLayer(profile, profile.snapshots[0], view), /^body \(2 layers\).*98\.9%$[\s\S]*inferred/m);
});
