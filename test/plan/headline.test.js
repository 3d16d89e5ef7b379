// The first lines of a plan are true as they stand.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, fixtures, project } from '../support/programs.js';
import { assertRefused, plan } from './plans.js';

const file = (name) => readFileSync(path.join(fixtures, 'plan', name), 'utf8');
const withFile = (name) => project({ [name]: file(name) });

test('no batch is promised beyond the data that was traced', () => {
  const { stdout } = cli(['plan', '--memory', '128MiB', 'past-the-data.cjs', '{batch}', '1000'], {
    cwd: withFile('past-the-data.cjs'),
  });
  assert.match(stdout, /^Largest batch that fits in 128\.00 MiB: at least 1000 \(the script's data ends there\)\n/);
  assert.match(stdout, /the tensors peak at [\d.]+ MiB\. The pool has room for [\d.]+ MiB\./);
});

test("a tiny model gets its true answer, or is told that the search's end is none", () => {
  const cwd = withFile('tiny-model.json');
  const { largestBatch, points } = plan(['--memory', '8GiB', 'tiny-model.json'], cwd);
  assert.ok(largestBatch > 2 ** 24 && points.find(({ batch }) => batch === largestBatch + 1).fits === false);
  const { stdout } = cli(['plan', '--memory', '8TiB', 'tiny-model.json'], { cwd });
  assert.match(stdout, /^Largest batch that fits in 8\.00 TiB: at least 2147483647 \(the search ends there\)/);
});

test('a save before training is passed over, and the checkpoint that it would replace is kept', () => {
  const replaces =
    "require('fs').rmSync('best', { recursive: true }); await require('fs/promises').rename('checkpoint-0', 'best');";
  const cwd = project({
    'train.cjs': file('saves-first.cjs').replace('const x =', `${replaces} const x =`),
    'best/weights.bin': 'old',
  });
  const { points, warnings } = plan(['--batch', '64', 'train.cjs', '{batch}'], cwd);
  assert.ok(points[0].updates >= 2);
  assert.match(warnings.join(), /saves before it trains/);
  assert.deepEqual(
    [existsSync(path.join(cwd, 'checkpoint-0')), readFileSync(path.join(cwd, 'best/weights.bin'), 'utf8')],
    [false, 'old'],
  );
});

test('the loss and the input pipeline are among what holds the most, and the plan names its device', () => {
  const source = `const tf = require('@tensorflow/tfjs-node');
    const model = tf.sequential({ layers: [tf.layers.dense({ units: 4096, inputShape: [8], name: 'head' })] });
    model.compile({ optimizer: 'sgd', loss: 'categoricalCrossentropy' });
    model.trainOnBatch(tf.ones([512, 8]), tf.ones([512, 4096]));`;
  const [gpu, cpu] = [
    path.join(fixtures, 'node_modules/@tensorflow/tfjs-node-gpu'),
    'app/node_modules/@tensorflow/tfjs-node',
  ];
  const manifest = readFileSync(path.join(gpu, 'package.json'), 'utf8').replace('tfjs-node-gpu', 'tfjs-node');
  const cwd = project({ 'app/train.cjs': source, [`${cpu}/package.json`]: manifest });
  cpSync(path.join(gpu, 'dist'), path.join(cwd, cpu, 'dist'), { recursive: true });
  const { stdout } = cli(['plan', 'app/train.cjs'], { cwd });
  assert.match(stdout, /This plan is for the CPU, on the tensorflow backend/);
  assert.match(
    stdout,
    /what holds the most\s+\(the loss, and other ops outside layers\) .*\(the input pipeline, and other data\) +8\.02 MiB/s,
  );
});

test('where a listed batch does not fit, the plan says whether it would with the saver', () => {
  const args = ['--memory', '1GiB', '--batch', '2,8,64,128', 'plan/steps.cjs', 'unet', 'train', '{batch}', '256', '16'];
  const { stdout } = cli(['plan', ...args], { cwd: fixtures });
  assert.match(
    stdout,
    /: 2\n {2}With --save-memory, batch 8 would fit: .*\n {2}Even with --save-memory, batch 64 would not fit: .*\n {2}At batch 2/,
  );
});

test('a model that Keras 3 saved is refused for that reason, and so are a card with a pool, and too small a card', () => {
  const input = { class_name: 'InputLayer', config: { batch_shape: [null, 8], dtype: 'float32', name: 'input' } };
  const model_config = { class_name: 'Sequential', config: { name: 'model', layers: [input] } };
  const cwd = project({
    'model.json': JSON.stringify({ modelTopology: { keras_version: '3.8.0', model_config } }),
    'train.cjs': '',
  });
  assertRefused(['model.json'], cwd, /model\.json: it was saved by Keras 3.*tf_keras/);
  assertRefused(['--card', '8GiB', '--memory', '6GiB', 'train.cjs', '{batch}'], cwd, /not both/);
  assertRefused(['--card', '512MiB', 'train.cjs', '{batch}'], cwd, /a card of 512\.00 MiB has no room for a pool/);
});
