import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertNoLeaks } from '../../dist/src/index.js';
import { loadTf } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');

test('a clean function is called once, and its result is passed on', async () => {
  let calls = 0;
  const sum = () => tf.tidy(() => tf.ones([++calls, 3]).sum().dataSync()[0]);
  assert.equal(assertNoLeaks(sum), 3);
  assert.equal(await assertNoLeaks(async () => sum()), 6);
  assert.equal(calls, 2);
});

test('a failure shows the line, its source, the tensors and the fix', () => {
  const x = tf.ones([2, 8]);
  const leaky = () => {
    x.square().add(1).dispose(); // the square is left
  };
  assert.throws(
    () => assertNoLeaks(leaky),
    (error) => {
      assert.ok(error instanceof assert.AssertionError);
      assert.match(error.message, /leaks 1 tensor a call/);
      assert.match(
        error.message,
        /assert-no-leaks\.test\.js:(\d+): intermediate results[\s\S]*> +\1 \|.*the square is left/,
      );
      assert.match(error.message, /1 x square float32\[2, 8\], 64 B[\s\S]*tf\.tidy/);
      assert.deepEqual([error.findings[0].tensors, error.findings[0].bytes], [1, 64]);
      return true;
    },
  );
});

test('an async function rejects, with the line that is not on the stack', async () => {
  const leaky = async () => {
    const iterator = await tf.data.array([1, 2]).batch(2).iterator();
    await iterator.next(); // the batch is left
  };
  await assert.rejects(assertNoLeaks(leaky), /dataset's elements[\s\S]*> +\d+ \|.*the batch is left/);
});

test('warm-up, replaced state and returned tensors are no leaks', async () => {
  const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [2] })] });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  const [xs, ys] = [tf.ones([2, 2]), tf.ones([2, 1])];
  assert.equal(typeof (await assertNoLeaks(() => model.trainOnBatch(xs, ys))), 'number');
  let state = tf.zeros([2]);
  assertNoLeaks(() => {
    const old = state;
    state = old.add(1);
    old.dispose();
  });
  assert.deepEqual(assertNoLeaks(() => ({ outputs: [model.predict(xs)] })).outputs[0].shape, [2, 1]);
});

test('a leak beside a returned tensor is found, and so is a model', () => {
  assert.throws(() => assertNoLeaks(() => tf.ones([2]).square()), /leaks 1 tensor a call[\s\S]*1 x ones/);
  const build = () => {
    tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [2] })] });
  };
  assert.throws(() => assertNoLeaks(build), /leaks 2 tensors a call[\s\S]*models are never disposed/);
});

test("the function's own error is passed on, and every hook comes off", async () => {
  const hooked = () => Object.hasOwn(tf.engine(), 'trackTensor');
  assert.throws(() => assertNoLeaks(() => assert.fail('mine')), /mine/);
  await assert.rejects(
    assertNoLeaks(() => Promise.reject(new Error('mine'))),
    /mine/,
  );
  assert.equal(hooked(), false);
  assert.throws(() => assertNoLeaks(3), TypeError);
});

test('a function that cannot run twice is judged by its first call', () => {
  let calls = 0;
  const once = () => {
    assert.equal(++calls, 1);
    tf.ones([3]);
  };
  assert.throws(() => assertNoLeaks(once), /1 x ones float32\[3\][\s\S]*A second call/);
});
