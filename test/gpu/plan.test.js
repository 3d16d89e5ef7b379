// A part of what bench/card.bench.mjs tries.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { cardProject, cliOnCard, onCard } from '../support/card.js';
import { stepsOf, tryPromise } from './promises.js';

const CASES = {
  'wide convolutions in 6 GiB': [(batch) => ['wide-convolutions.cjs', String(batch)], 6056],
  "a U-Net's training in 22 GiB": [stepsOf('unet', 'train'), 22_528],
  'the same with the saver': [stepsOf('unet', 'train'), 22_528, { savesMemory: true }],
  'inference with attention in 6 GiB': [stepsOf('attention', 'predict'), 6144],
  "a CNN's inference in a pool that grows": [
    stepsOf('cnn', 'predict'),
    6144,
    { env: { TF_FORCE_GPU_ALLOW_GROWTH: 'true' } },
  ],
};

describe('on the card, the promised batch runs and 1.6 times it does not', { ...onCard, concurrency: true }, () => {
  for (const [name, args] of Object.entries(CASES)) {
    test(name, async () => {
      const { promised, withWorkspace, larger } = await tryPromise(...args);
      assert.deepEqual([promised, withWorkspace !== false, larger], [true, true, false]);
    });
  }
});

test('--card gives the pool that TensorFlow makes of that card', onCard, async () => {
  const dir = cardProject();
  for (const mebibytes of [2048, 8192]) {
    const planned = await cliOnCard(
      ['plan', '--card', `${mebibytes}MiB`, '--batch', '1', 'wide-convolutions.cjs', '{batch}'],
      dir,
    );
    const run = await cliOnCard(['run', 'wide-convolutions.cjs', '1'], dir, { CARD_MIB: String(mebibytes) });
    assert.match(
      planned.stdout,
      /^Largest listed batch that fits in a card of [28]\.00 GiB: 1\n.*This plan is for a GPU/s,
    );
    assert.equal(/The card's pool is ([\d.]+ GiB)/.exec(planned.stdout)[1], /limit ([\d.]+ GiB)/.exec(run.said)[1]);
  }
});
