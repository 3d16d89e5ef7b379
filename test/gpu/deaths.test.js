// Each way to run out of memory on the card.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { MIB, onCard, poolOf, profileOnCard } from '../support/card.js';
import { report } from '../support/programs.js';

const GIB = 1024 * MIB;
const CONVOLVE = 'tf.conv2d(tf.fill([8, 512, 512, 16], 1), tf.fill([3, 3, 16, 16], 1), 1, "same");';
const weights = (count) => `Array.from({ length: ${count} }, () => tf.variable(floats(256)));`;

async function death(source, env) {
  const run = await profileOnCard(source, env);
  assert.equal(run.status, 1, run.stderr);
  return { ...report(run.out).outOfMemory, said: run.said };
}

describe('the cause of a death on the card', { ...onCard, concurrency: true }, () => {
  test('layout copies, which the kernel freed as it failed', async () => {
    const { cause, requestedBytes, inUseBytes, limitBytes, details, said } = await death([
      'wide-convolutions.cjs',
      '31',
    ]);
    assert.deepEqual([cause, limitBytes], ['too-large', 6056 * MIB]);
    assert.ok(details.failure.scratchBytes >= 2 * 31 * 64 * MIB && inUseBytes + requestedBytes > limitBytes);
    assert.match(said, /3\.\d+ GiB was the kernel's own result and scratch space/);
  });

  test("cuDNN's workspace", async () => {
    const env = { ...poolOf(1024), CARD_WORKSPACE_MIB: '800', CARD_WORKSPACE_ALL: '1' };
    const { cause, site, said } = await death(CONVOLVE, env);
    assert.deepEqual([cause, site.line], ['too-large', 2]);
    assert.match(said, /conv2d asked for .* for cuDNN's workspace.*cuDNN had no algorithm/);
  });

  test('a model of 15 GiB, beside a desktop', async () => {
    const { cause, said } = await death(weights(60), { CARD_OTHERS_MIB: '400' });
    assert.equal(cause, 'too-large');
    assert.match(said, /Other processes held 400\.00 MiB of the card/);
  });

  for (const [where, env] of Object.entries({ 'the card': {}, 'a container': { CARD_HIDES_PIDS: '1' } })) {
    test(`another process that holds most of the card, seen from ${where}`, async () => {
      const { cause, details } = await death(weights(12), { CARD_OTHERS_MIB: '5600', ...env });
      assert.equal(cause, 'other-process');
      assert.ok(details.othersBytes > 4 * GIB && details.othersBytes <= 5600 * MIB);
    });
  }

  test('a leak, and not a larger one on the host', async () => {
    const { cause, details } = await death(
      `const w = tf.variable(floats(1));
      for (;;) {
        tf.train.sgd(1).minimize(() => w.sum());
        tf.zeros([10 * 2 ** 20], 'int32');
        tf.fill([5 * 2 ** 20], 1);
      }`,
      poolOf(256),
    );
    assert.deepEqual([cause, details.leaked.site.line], ['leak', 6]);
  });

  test('a larger input', async () => {
    const source = `const model = tf.sequential({ layers: [tf.layers.conv2d({ filters: 16, kernelSize: 3, inputShape: [null, null, 16] })] });
      for (const side of [64, 64, 64, 1800]) tf.tidy(() => void model.predict(tf.fill([1, side, side, 16], 1)));`;
    assert.equal((await death(source, poolOf(512))).cause, 'larger-input');
  });

  test('fragmentation', async () => {
    const source = `const blocks = Array.from({ length: 8 }, () => floats(127));
      blocks.forEach((block, at) => at % 2 || block.dispose());
      floats(200);`;
    const { cause, largestFreeBytes } = await death(source, poolOf(1024));
    assert.deepEqual([cause, Math.round(largestFreeBytes / MIB)], ['fragmentation', 127]);
  });

  test('an array that cannot be uploaded', async () => {
    const { cause, requestedBytes } = await death('floats(200); tf.zeros([25 * 2 ** 20]).sum();', poolOf(256));
    assert.deepEqual([cause, requestedBytes], ['too-large', 100 * MIB]);
  });
});
