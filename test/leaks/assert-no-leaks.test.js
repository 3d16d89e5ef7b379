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

test('runs finds a leak on some calls only, however rare', async () => {
  const leakingWhen = (isDue) => {
    let calls = 0;
    return () => {
      const x = tf.ones([3]);
      if (!isDue(++calls)) x.dispose();
    };
  };
  const everyFifth = (call) => call % 5 === 0;
  assertNoLeaks(leakingWhen(everyFifth));
  assert.throws(() => assertNoLeaks(leakingWhen(everyFifth), { runs: 10 }), /leaks 2 tensors in 10 calls/);
  const once = leakingWhen((call) => call === 7);
  await assert.rejects(
    assertNoLeaks(async () => once(), { runs: 10 }),
    /leaks 1 tensor in 10 calls[\s\S]*did\s+not\s+read/,
  );
});

test('runs passes a cache that fills over several calls, and disposes the results that nobody sees', () => {
  const before = tf.memory().numTensors;
  const cache = [];
  let calls = 0;
  const cached = () => {
    const key = calls++ % 3;
    cache[key] ??= tf.fill([2], key);
    return key === 2 ? tf.tensor(cache[key].dataSync()) : cache[key].square();
  };
  assert.deepEqual(assertNoLeaks(cached, { runs: 6 }).arraySync(), [0, 0]);
  assert.deepEqual([calls, tf.memory().numTensors - before], [12, 3 + 1]);

  calls = 0;
  assertNoLeaks(() => calls++, { runs: 20_000 });
  assert.equal(calls, 20_000);
  for (const runs of [0, 1.5, '3', Infinity]) assert.throws(() => assertNoLeaks(cached, { runs }), /whole number/);
});
