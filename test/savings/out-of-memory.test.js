// Each program runs out of memory, and then runs in the same pool once its post-mortem's advice is followed.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { MIB, PRELUDE, profile } from '../probes/native-runs.js';
import { native, report } from '../support/programs.js';

const inPool = (lines, limit) => profile(`${PRELUDE}\n${lines.join('\n')}`, { limit });
const adviceIn = ({ said }) => /Try: (.*?) tensors, at their peak/.exec(said)[1];

async function assertFits(lines, limit) {
  const { status, stderr } = await inPool(lines, limit);
  assert.equal(status, 0, stderr);
}

const training = ({ batch = 1, width = 512, update }) => [
  `const ws = Array.from({ length: 12 }, () => tf.tidy(() => tf.fill([${width}, ${width}], 0.002).variable()));`,
  `const [x, adam, each] = [tf.fill([${batch}, ${width}], 1), tf.train.adam(), ws.map(() => tf.train.adam())];`,
  'for (let step = 0; step < 2; step++) tf.tidy(() => {',
  '  const { grads } = tf.variableGrads(() => ws.reduce((h, w) => h.matMul(w), x).square().mean());',
  `  ${update}; });`,
];
const ADAM = 'adam.applyGradients(grads)';
const ADAM_FOR_EACH = 'ws.forEach((w, at) => each[at].applyGradients({ [w.name]: grads[w.name] }))';

describe('advice follows where the memory is', { ...native, concurrency: 6 }, () => {
  test("in the update's temporaries", async () => {
    const failed = await inPool(training({ update: ADAM }), '128MiB');
    assert.match(failed.said, /Largest holders: ~?program\.cjs:6 update temporaries .* optimizer slots/);
    assert.match(adviceIn(failed), /^Run with --save-memory, or give each weight an optimizer of its own/);
    assert.equal(report(failed.out).savings[0].kind, 'save-memory');
    await assertFits(training({ update: ADAM_FOR_EACH }), '128MiB');
    await assertFits(["require('tfjs-memlab/save-memory');", ...training({ update: ADAM })], '128MiB');
  });

  test("in the weights and the optimizer's slots", async () => {
    const failed = await inPool(training({ update: ADAM_FOR_EACH }), '48MiB');
    assert.match(adviceIn(failed), /^Use an optimizer with no slots \(tf\.train\.sgd\).* whatever the batch/);
    await assertFits(training({ update: 'tf.train.sgd(0.1).applyGradients(grads)' }), '48MiB');
  });

  test('in the batch', async () => {
    const failed = await inPool(training({ batch: 16384, width: 64, update: ADAM }), '48MiB');
    assert.match(adviceIn(failed), /a smaller batch or input: [\d.]+% of the tensors go by the batch/);
    await assertFits(training({ batch: 2048, width: 64, update: ADAM }), '48MiB');
  });

  test("in one line's results, of many shapes", async () => {
    const joining = (pass) => [
      'const parts = Array.from({ length: 100 }, () => tf.fill([8, 1024], 1));',
      'tf.tidy(() => { let all = parts[0].clone(); for (const part of parts.slice(1)) {',
      `  ${pass}`,
      '} all.sum().dataSync(); });',
    ];
    const failed = await inPool(joining('all = tf.concat([all, part]);'), '64MiB');
    assert.match(failed.said, /Largest holders: ~?program\.cjs:4 other tensors concat x\d+, up to/);
    assert.match(adviceIn(failed), /^Free the tensors of program\.cjs:4/);
    const [{ kind, site, bytes }] = report(failed.out).savings;
    assert.deepEqual([kind, site.line, bytes > 50 * MIB], ['pile-up', 4, true]);
    await assertFits(
      joining('const next = tf.tidy(() => tf.concat([all, part])); all.dispose(); all = next;'),
      '64MiB',
    );
  });

  test("in the program's own data", async () => {
    const using = (load, batch) => [
      `const data = ${load};`,
      `for (let at = 0; at < 28; at += 4) tf.tidy(() => ${batch}.square().exp().mean().dataSync());`,
    ];
    const failed = await inPool(using('tf.fill([28, 262144], 1)', 'data.slice(at, 4)'), '32MiB');
    assert.match(adviceIn(failed), /^Hold less at once: .* at ~?program\.cjs:2\. Keep a dataset in typed arrays/);
    const batch = 'tf.tensor(data.subarray(at * 262144, (at + 4) * 262144))';
    await assertFits(using('new Float32Array(28 * 262144)', batch), '32MiB');
  });

  test('a pool that is exactly full dies on a copy of 8 bytes, and is still explained', async () => {
    const lines = ['const kept = [tf.fill([400000], 1)];', 'for (;;) kept.push(tf.tensor1d([1, 2]).reshape([2, 1]));'];
    const { status, out } = await inPool(lines, '2MiB');
    const { requestedBytes, site, details } = report(out).outOfMemory;
    assert.deepEqual([status, requestedBytes, site.line, details.failure.source], [139, 8, 3, 'upload']);
  });
});
