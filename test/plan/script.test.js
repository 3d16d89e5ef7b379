// None of these needs the native library: a dry run never loads it.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, node, project, report } from '../support/programs.js';
import { assertRefused, plan } from './plans.js';

const MIB = 2 ** 20;
const WEIGHT_BYTES = 1024 * 1024 * 4;
const HEAD = `const tf = require('@tensorflow/tfjs-node-gpu');
  const fs = require('node:fs');
  const [batch = 4, size = 1024] = process.argv.slice(2).map(Number);
  const model = tf.sequential({ layers: [tf.layers.dense({ units: size, inputShape: [size], useBias: false })] });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  const data = (count) => [tf.ones([count, size]), tf.ones([count, size])];`;
const script = (body) => project({ 'train.cjs': `${HEAD}\n(async () => { ${body} })();` });
const LOOP =
  'const [x, y] = data(batch); for (;;) { await model.trainOnBatch(x, y); fs.appendFileSync("steps", "."); }';

test('the search ends at a traced batch that fits, whose successor does not', () => {
  const cwd = script(LOOP);
  const { largestBatch, points, sizes, formatVersion } = plan(['--memory', '8GiB', 'train.cjs', '{batch}'], cwd);
  const at = (batch) => points.find((point) => point.batch === batch);
  assert.equal(formatVersion, 1);
  assert.ok(at(largestBatch).peakBytes <= 0.8 * 8192 * MIB && at(largestBatch + 1).peakBytes > 0.8 * 8192 * MIB);
  assert.deepEqual([at(1).phase, at(largestBatch).phase], ['update', 'backward']);
  assert.equal(sizes[0].split.perSampleBytes % 4096 < 64, true, 'a sample is some rows of 1,024 floats');
  assert.ok(points.length <= 7);
  assert.ok(readFileSync(path.join(cwd, 'steps'), 'utf8').length <= 4 * points.length);
  assert.deepEqual(readdirSync(cwd).sort(), ['node_modules', 'steps', 'train.cjs']);
});

test('listed batches and sizes are each traced, and report and diff open them', () => {
  const cwd = script(LOOP);
  const args = ['--memory', '64MiB', '--batch', '2,1', '--size', '256,2048', '--output-dir', 'out'];
  const { points, sizes, largestBatch } = plan([...args, 'train.cjs', '{batch}', '{size}'], cwd);
  assert.deepEqual(
    points.map(({ size, batch, categories }) => [size, batch, categories.parameter]),
    [256, 2048].flatMap((size) => [1, 2].map((batch) => [size, batch, 4 * size * size])),
  );
  assert.deepEqual([largestBatch, ...sizes.map((size) => size.largestBatch)], [null, 2, null]);
  const [device] = report(path.join(cwd, 'out')).snapshot.devices;
  assert.deepEqual([device.tensorBytes, device.allocatedBytes], [points[1].peakBytes, null]);
  assert.ok(device.tensors.some(({ name }) => name === 'dense_Dense1/kernel/m'));
  const diff = cli(['diff', 'out/batch-1-size-256', 'out/batch-2-size-256', '--snapshot', 'peak', '--format', 'json'], {
    cwd,
  });
  assert.deepEqual(JSON.parse(diff.stdout).comparisons[0].tensorBytes, {
    before: points[0].peakBytes,
    after: points[1].peakBytes,
  });
});

test('the largest size is found, as a multiple of the step', () => {
  const args = ['--memory', '8GiB', '--batch', '4', '--size-step', '1000', 'train.cjs', '{batch}', '{size}'];
  const { largestSize, points } = plan(args, script(LOOP));
  const fits = (size) => points.find((point) => point.size === size).fits;
  assert.deepEqual([largestSize % 1000, fits(largestSize), fits(largestSize + 1000)], [0, true, false]);
});

test('with nothing that fits, the report says what is too large', () => {
  const cwd = script(LOOP);
  assert.equal(plan(['--memory', '8MiB', 'train.cjs', '{batch}'], cwd).largestBatch, null);
  const { stdout, status } = cli(['plan', '--memory', '8MiB', 'train.cjs', '{batch}'], { cwd });
  assert.equal(status, 0);
  assert.match(
    stdout,
    /^Nothing fits in 8.00 MiB.*fixed part alone.*category is optimizer.*GPU context.*dense_Dense1/s,
  );
});

test('fit is cut short, save writes nothing and stops the script, and a read is named', () => {
  const cwd = script(`const onBatchEnd = () => fs.appendFileSync('steps', '.');
    await model.fit(...data(100_000), { batchSize: batch, epochs: 1000, callbacks: { onBatchEnd } });
    model.predict(data(1)[0]).dataSync();
    try { await model.save('file://saved'); } finally { fs.writeFileSync('after', ''); }`);
  const { points, warnings } = plan(['train.cjs'], cwd);
  assert.equal(readFileSync(path.join(cwd, 'steps'), 'utf8'), '..');
  assert.ok(!existsSync(path.join(cwd, 'saved')) && !existsSync(path.join(cwd, 'after')));
  assert.equal(points[0].batch, 4);
  assert.ok(points[0].categories.anonymous >= 2 * 100_000 * 4096);
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /reads tensor values \(train.cjs:9\)/);
});

test("a save after the first step leaves room for the optimizer's state", () => {
  const { points, warnings } = plan(
    ['train.cjs'],
    script(`await model.trainOnBatch(...data(batch)); await model.save('file://m');`),
  );
  assert.equal(points[0].unseenBytes, 2 * WEIGHT_BYTES + 8);
  assert.match(warnings.join(), /after one step/);
});

test('the batch goes no higher than the data, or than the script can take', () => {
  const fit = plan(
    ['--memory', '8GiB', 'train.cjs', '{batch}'],
    script('await model.fit(...data(100), { batchSize: batch });'),
  );
  assert.equal(fit.largestBatch, 100);
  assert.match(fit.warnings.join(), /held to the 100 samples/);
  const sliced = script('await model.trainOnBatch(...data(5).map((all) => all.slice(0, batch)));');
  const { largestBatch, warnings } = plan(['--memory', '8GiB', 'train.cjs', '{batch}'], sliced);
  assert.equal(largestBatch, 5);
  assert.match(warnings.join(), /held down by the program.*batch 6.*Slice/);
});

test('what-ifs change the peak by what arithmetic says', () => {
  const cwd = script(LOOP);
  const whatIf = (...args) => plan([...args, '--batch', '65536', 'train.cjs', '{batch}'], cwd);
  const [plain, momentum, summed, mixed] = [
    [],
    ['--optimizer', 'momentum'],
    ['--accumulate', '8'],
    ['--precision', 'mixed'],
  ].map((args) => whatIf(...args));
  assert.ok(Math.abs(plain.peakBytes - momentum.peakBytes - WEIGHT_BYTES) < 64);
  assert.equal(summed.peakBytes - plain.peakBytes, WEIGHT_BYTES);
  const [full, half] = [plain, mixed].map(({ points }) => points[0].categories);
  assert.deepEqual([half.parameter, half.optimizer, half.anonymous], [full.parameter, full.optimizer, full.anonymous]);
  assert.ok(Math.abs(half.activation - full.activation / 2) < 64);
  assert.ok(Math.abs(half.gradient - (full.gradient + WEIGHT_BYTES) / 2) < MIB);
  assert.deepEqual([plain.estimate, mixed.estimate], [false, true]);
});

test('a loop that leaks, one that only predicts and a server all come to an end', () => {
  const warningsOf = (body) => plan(['train.cjs'], script(body)).warnings.join();
  assert.match(warningsOf('for (;;) await model.trainOnBatch(...data(batch));'), /grow by 32.00 KiB a step/);
  assert.match(warningsOf('for (;;) tf.tidy(() => void model.predict(data(batch)[0]));'), /long loop with no update/);
  assert.match(warningsOf('model.predict(data(batch)[0]); setInterval(() => {}, 1000);'), /went idle/);
});

test('tfjs-node is planned for where its library was never built', () => {
  const cwd = project({ 'app/train.cjs': `${HEAD} model.trainOnBatch(...data(batch));` });
  const name = path.join('node_modules', '@tensorflow', 'tfjs-node-gpu');
  for (const part of ['dist', 'package.json']) {
    cpSync(path.join(cwd, name, part), path.join(cwd, 'app', name, part), { recursive: true });
  }
  assert.match(node(['app/train.cjs'], { cwd }).stderr, /tfjs_binding.node\) can not be found/);
  const { backend, points } = plan(['app/train.cjs'], cwd);
  assert.deepEqual([backend, points[0].updates], ['tensorflow', 1]);
});

test('a script that ignores the batch is refused', () => {
  const cwd = script('await model.trainOnBatch(...data(3));');
  assertRefused(['--memory', '1GiB', 'train.cjs', '{batch}'], cwd, /the batch makes no difference/);
});

test('an op with no rule is named, even where the script catches the error', () => {
  assertRefused(
    ['train.cjs'],
    script('try { tf.unique(tf.ones([9])); } catch {}'),
    /no shape rule for the op UniqueV2/,
  );
});

test('bad usage and failing scripts get a clear error', () => {
  const cwd = project({ 'none.cjs': '', 'throws.cjs': 'throw new RangeError("no data")' });
  assertRefused([], cwd, /name a script or a model.json/);
  assertRefused(['absent.cjs'], cwd, /there is no script absent.cjs/);
  assertRefused(['--memory', '8GiB', 'none.cjs'], cwd, /put \{batch\} among/);
  assertRefused(['--memory', 'lots', 'none.cjs', '{batch}'], cwd, /"lots" is not a size/);
  assertRefused(['--batch', '1,0', 'none.cjs', '{batch}'], cwd, /"0" is not one/);
  assertRefused(['none.cjs', '{size}'], cwd, /list the values of \{size\}/);
  assertRefused(['--optimizer', 'lion', 'none.cjs'], cwd, /no optimizer "lion"/);
  assertRefused(['--loss', 'hinge', 'none.cjs'], cwd, /for a saved model/);
  assertRefused(['none.cjs'], cwd, /made no tensor/);
  assertRefused(
    ['--memory', '1GiB', 'throws.cjs', '{batch}'],
    cwd,
    /at batch 1, the script exited with code 1 \(RangeError: no data\)/,
  );
});

test('a plan is labelled with the batch of the training, and not of a warm-up', () => {
  const cwd = script(`await model.fit(...data(1), { verbose: 0 });
    await model.fit(...data(64), { batchSize: 16, verbose: 0 });`);
  assert.deepEqual(
    plan(['train.cjs'], cwd).points.map(({ batch }) => batch),
    [16],
  );
});
