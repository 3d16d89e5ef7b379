// What the program can do behind the saver's back, and how far the record may grow.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deferralOf } from '../../dist/src/tfjs/deferral.js';
import { assertSame, BACKENDS, saving, tf } from './twice.js';

const LENGTH = 8192;
const MIB = 2 ** 20;
const pending = (length = LENGTH) => tf.fill([length], 2).sqrt();

for (const [backend, options] of BACKENDS) {
  test(`an array that is written to after its op does not change the result, on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    // One of these starts at a multiple of 64 bytes, and TensorFlow shares that one for good.
    const memory = new ArrayBuffer(4 * (LENGTH + 16));
    for (let offset = 0; offset < 64; offset += 4) {
      const array = new Float32Array(memory, offset, LENGTH);
      const scalar = array.subarray(0, 1);
      const { deferred } = await assertSame(() => {
        array.fill(1);
        const [unused, used, rate] = [tf.tensor(array), tf.tensor(array), tf.tensor(scalar, [])];
        const view = used.reshape([2, -1]);
        return tf.tidy(() =>
          [2, 3, 4].flatMap((value) => {
            const inputs = [unused, used, view.flatten(), tf.tensor(array), rate];
            const results = inputs.map((input) => pending().mul(input));
            array.fill(value);
            return results;
          }),
        );
      }, `at byte ${offset}`);
      assert.ok(deferred >= 45);
    }
  });

  test(`nor does a change to a setting, or to the array that dataSync gave, on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    const { deferred } = await assertSame(() =>
      tf.tidy(() => {
        const [paddings, random] = [[[1, 2]], tf.randomUniform([LENGTH], 0, 1, 'float32', 3)];
        const results = [pending().pad(paddings), pending().add(random)];
        paddings[0][0] = 7;
        random.dataSync().sort();
        return [...results, pending().add(random)];
      }),
    );
    assert.ok(deferred >= 9);
  });
}

test('a long tidy pins a bounded number of calls, and of arrays that the program has disposed', async () => {
  await tf.setBackend('wasm');
  const loop = (turns, next) =>
    tf.tidy(() => {
      let sum = pending();
      for (let turn = 0; turn < turns; turn++) {
        const earlier = sum;
        sum = tf.tidy(() => next(earlier));
        earlier.dispose();
      }
      return sum;
    });
  await saving((seen) => {
    let waiting = 0;
    const negate = (sum) => {
      waiting = Math.max(waiting, seen.deferred - seen.kernels);
      return sum.neg();
    };
    loop(40_000, negate).dispose();
    assert.ok(waiting > 1000 && waiting < 35_000, `${waiting} calls waited`);

    let pinned = 0;
    const array = new Float32Array(MIB);
    const addPart = (sum) => {
      pinned = Math.max(pinned, -deferralOf(tf.engine()).saver.sparedBytes);
      return sum.add(tf.tensor(array).slice(0, LENGTH));
    };
    loop(64, addPart).dispose();
    assert.ok(pinned > 16 * MIB && tf.backend().wasm.HEAPU8.length < 100 * MIB, `${pinned} bytes were pinned`);
  });
});

test('work that nothing wants is never run, and a loop of reads keeps to its share of extra work', async () => {
  await tf.setBackend('wasm');
  const unwanted = await saving(() => tf.tidy(() => void pending().exp()));
  assert.deepEqual([unwanted.deferred, unwanted.kernels], [3, 0]);
  const decode = () =>
    tf.tidy(() => {
      let state = pending();
      for (let turn = 0; turn < 200; turn++) {
        state = state.mul(1.5).tanh();
        state.sum().dataSync();
      }
      return state;
    });
  for (const recompute of [0, 0.1]) {
    const { work, repeatedWork } = await assertSame(decode, '', { recompute });
    assert.ok(repeatedWork <= 1.1 * recompute * work, `${repeatedWork / work} more work`);
  }
});

test("tf.profile, a change of backend and the program's own gradient work as without it", async () => {
  await tf.setBackend('cpu');
  const profiled = await assertSame(async () => {
    const { kernelNames, peakBytes } = await tf.profile(() => tf.tidy(() => pending().exp().sum()));
    return [kernelNames, peakBytes];
  });
  assert.equal(profiled.deferred, 0);
  await assertSame(async () => {
    const result = tf.tidy(() => {
      const before = pending();
      tf.setBackend('wasm');
      return before.add(pending());
    });
    await tf.setBackend('cpu');
    return result.dataSync();
  });
  const stock = tf.getGradient('Sum');
  tf.registerGradient({ ...stock, gradFunc: (_dy, [x]) => ({ x: () => x.mul(3) }) });
  await assertSame(() => tf.grad((x) => x.exp().sum())(pending())).finally(() => tf.registerGradient(stock));
});

test('a share that is no share is refused', async () => {
  for (const recompute of [-0.1, 10, Number.NaN, '10%']) {
    await assert.rejects(
      saving(() => {}, { recompute }),
      /recompute must be a share from 0 to 1/,
    );
  }
});
