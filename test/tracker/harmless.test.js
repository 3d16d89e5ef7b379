// What a tracker puts on the program's objects comes off again, in whatever order the trackers end.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertNoLeaks, measurePeak } from '../../dist/src/index.js';
import { loadTf, startTracking } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
tf.scalar(0).dispose();

const PATCHED = [tf.engine(), tf.layers.Layer.prototype, tf.LayersModel.prototype, tf.AdamOptimizer.prototype];
/** Their own methods and accessors. */
const fields = () =>
  [...PATCHED, Object.prototype].flatMap((target) =>
    Object.values(Object.getOwnPropertyDescriptors(target))
      .flatMap(({ value, set }) => [value, set])
      .filter((value) => typeof value === 'function'),
  );

function pending() {
  let end;
  const measured = measurePeak(
    () =>
      new Promise((resolve) => {
        end = resolve;
      }),
  );
  return () => {
    end();
    return measured;
  };
}

test('overlapping measurements each get their own figure, and leave no hook', async () => {
  const before = fields();
  for (const order of ['abc', 'acb', 'bac', 'bca', 'cab', 'cba']) {
    const ends = { a: pending(), b: pending(), c: pending() };
    for (const [at, name] of [...order].entries()) {
      tf.zeros([100 * (at + 1)]).dispose();
      assert.equal((await ends[name]()).peakBytes, 400 * (at + 1));
    }
    assert.deepEqual(fields(), before);
  }
});

test("the program's own wrapper stays, whenever it was put on", async () => {
  const engine = tf.engine();
  const end = pending();
  const { keep } = engine;
  let kept = 0;
  engine.keep = (tensor) => kept++ < 10 && keep.call(engine, tensor);
  measurePeak(() => tf.keep(tf.scalar(1)).dispose());
  await end();
  tf.keep(tf.scalar(1)).dispose();
  assert.equal(kept, 2);
  delete engine.keep;
});

test("a GraphModel's nodes are plain objects again afterwards", async () => {
  const float = { type: 1 };
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: float } },
    { name: 'y', op: 'Relu', input: ['x'], attr: { T: float } },
  ];
  const artifacts = { modelTopology: { node, versions: {} }, weightSpecs: [], weightData: new ArrayBuffer(0) };
  const model = await tf.loadGraphModel(tf.io.fromMemory(artifacts));
  const category = () => Object.getOwnPropertyDescriptor(model.executor.graph.nodes.y, 'category');
  const before = category();
  const [first, second] = [startTracking(), startTracking()];
  tf.tidy(() => void model.execute(tf.ones([4])));
  first.finish();
  tf.tidy(() => void model.execute(tf.ones([400])));
  assert.ok(
    second
      .finish()
      .at('peak')
      .tensors.some(({ layer, bytes }) => layer === 'y' && bytes === 1600),
  );
  assert.deepEqual(category(), before);
});

test('assertNoLeaks leaves only the result that it returns', () => {
  let warm;
  const before = tf.memory().numTensors;
  const result = assertNoLeaks(() => {
    warm ??= tf.ones([2]);
    return { sum: warm.sum(), warm };
  });
  assert.equal(tf.memory().numTensors, before + 2);
  assert.deepEqual([result.sum.arraySync(), warm.arraySync()], [2, [1, 1]]);
});

test('assertNoLeaks disposes nothing that the function owns', () => {
  let step;
  let state;
  const result = assertNoLeaks(() => {
    step ??= tf.scalar(1);
    const next = step.add(state ?? step);
    state?.dispose();
    state = next;
    return next;
  });
  assert.equal(result, state);
  assert.equal(state.arraySync(), 3);
});
