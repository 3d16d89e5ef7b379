import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { parseDuration } from '../../dist/src/core/units.js';
import { cli, cliPath, native, project } from '../support/programs.js';
import { requireFixture } from '../support/tracking.js';

const TF = "const tf = require('@tensorflow/tfjs-node-gpu');";

function leaks(dir, ...args) {
  const { status, stdout, stderr } = cli(['leaks', '--format', 'json', ...args], { cwd: dir });
  assert.notEqual(stdout, '', stderr);
  return { status, stderr, ...JSON.parse(stdout) };
}

function places({ findings }) {
  const short = (site) => site && `${path.basename(site.file)}:${site.line}`;
  return findings.map(({ site, origin }) => [short(site), short(origin)]);
}

test("a dependency's leak names both lines, and the program's output stays out of the JSON", native, () => {
  const dir = project({
    'app/node_modules/lib/index.js': `${TF}
      exports.score = (values) => new Promise(setImmediate).then(() =>
        tf.tensor1d(values).dataSync()[0]);
      exports.each = async (count, callback) => { for (let i = 0; i < count; i++) await callback(i); };`,
    'app/main.cjs': `${TF} const lib = require('lib'); console.log('noise', process.argv[2]);
      lib.each(20, (i) => { tf.scalar(i);
        return lib.score([1, 2, 3]); });`,
  });
  const result = leaks(dir, '--output-dir', 'out', 'app/main.cjs', '--format');
  assert.deepEqual(places(result), [
    ['main.cjs:3', 'index.js:3'],
    ['main.cjs:2', null],
  ]);
  assert.deepEqual([result.status, result.formatVersion, result.findings[0].bytes], [1, 1, 240]);
  assert.match(result.stderr, /noise --format/);

  for (const target of ['out', 'out/memprofile.capture', 'out/memprofile.txt']) {
    assert.deepEqual(leaks(dir, target).findings, result.findings);
  }
  const { stdout } = cli(['leaks', 'out'], { cwd: dir });
  assert.match(stdout, /> 3 \|.*lib\.score[\s\S]*Made in +app.node_modules.lib.index\.js:3[\s\S]*> 3 \|.*tensor1d/);
  const later = new Date(Date.now() + 60_000);
  utimesSync(path.join(dir, 'app/main.cjs'), later, later);
  assert.match(cli(['leaks', 'out'], { cwd: dir }).stdout, /changed since the run/);
});

test('a line is found through a source map, and summed over workers', native, () => {
  const source = `${TF}
    import { isMainThread, Worker } from 'node:worker_threads';
    interface Unused {
      field: number;
    }
    if (isMainThread) new Worker(__filename);
    for (let i: number = 0; i < 20; i++) {
      tf.zeros([8]);
    }`.replace('tfjs-node-gpu', 'tfjs');
  const options = { loader: 'ts', format: 'cjs', minify: true, sourcemap: 'inline', sourcefile: 'train.ts' };
  const dir = project({
    'train.ts': source,
    'built.cjs': requireFixture('esbuild').transformSync(source, options).code,
  });
  const result = leaks(dir, 'built.cjs');
  assert.deepEqual(places(result), [['train.ts:8', null]]);
  assert.equal(result.findings[0].tensors, 40);
});

test('a normal run ends with the verdict, and says how many steps the limit allows', native, () => {
  const dir = project({
    'train.cjs': `${TF}
      const w = tf.tidy(() => tf.variable(tf.ones([4]))), optimizer = tf.train.sgd(0.1);
      for (let step = 0; step < 20; step++) {
        optimizer.minimize(() => w.square().sum().add(tf.fill([30, 512, 512], 1).sum()));
        tf.fill([512, 512], step);
      }`,
  });
  const { stderr } = cli(['run', '--output-dir', 'out', '--memory-limit', '100MiB', 'train.cjs'], { cwd: dir });
  assert.match(
    stderr,
    /Leaks: 1 leak\n {2}leak at train\.cjs:5: .*\n +20 tensors, 20\.00 MiB, \+1\.00 MiB \(1 tensor\) a step/,
  );
  assert.match(readFileSync(path.join(dir, 'out', 'memprofile.txt'), 'utf8'), /leak at train\.cjs:5/);
  const { left, limitBytes } = leaks(dir, 'out').findings[0].growth;
  assert.equal(limitBytes, 100 * 2 ** 20);
  // 100 MiB, less the 19 that had leaked by the last step and the 30 that a step needs.
  assert.ok(left >= 40 && left <= 51, `${left} steps left`);
});

test('Ctrl-C ends a server and gives the verdict', native, async () => {
  const dir = project({
    'server.cjs': `${TF} let served = 0;
      const timer = setInterval(() => { tf.ones([4]).dataSync();
        if (++served === 30) { clearInterval(timer); setTimeout(() => console.log('idle'), 1000); } }, 1);
      setInterval(() => {}, 1000);`,
  });
  const child = spawn(process.execPath, [cliPath, 'leaks', 'server.cjs'], {
    cwd: dir,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  let stdout = '';
  child.stdout.on('data', (chunk) => {
    stdout += chunk;
    if (stdout === 'idle\n') child.kill('SIGINT');
  });
  const [status] = await once(child, 'close');
  assert.match(stdout, /leak at server\.cjs:2[\s\S]*30 tensors, 480 B/);
  assert.equal(status, 1);
});

test('--duration ends a fit, whose own figures for each epoch are no leak', native, () => {
  const dir = project({
    'fit.cjs': `${TF}
      const model = tf.sequential({ layers: [tf.layers.dense({ units: 1, inputShape: [1] })] });
      model.compile({ optimizer: 'sgd', loss: 'meanSquaredError', metrics: ['mae'] });
      const data = tf.data.array([{ xs: [1], ys: [1] }]).batch(1);
      model.fitDataset(data, { epochs: 1e9, validationData: data, verbose: 0 });`,
  });
  const { status, findings, verdict, iterations } = leaks(dir, '--duration', '6s', 'fit.cjs');
  assert.deepEqual([status, findings], [0, []]);
  assert.equal(verdict, iterations >= 5 ? 'clean' : 'inconclusive');
});

test('a crash is not clean, and fails the command', native, () => {
  const dir = project({
    'crash.cjs': `${TF} for (let i = 0; i < 20; i++) tf.ones([1]).dispose(); throw new Error('boom');`,
  });
  const { status, verdict, notes } = leaks(dir, 'crash.cjs');
  assert.deepEqual([status, verdict], [2, 'inconclusive']);
  assert.match(notes.join(), /boom/);
});

test('heap and native memory that grow beside flat tensors are found, and are clean once bounded', native, () => {
  const dir = project({
    'heap.cjs': `${TF} const held = [], x = tf.ones([128, 128]);
      for (let i = 0; i < 200; i++) {
        held.push(tf.tidy(() => x.square().arraySync()));
        if (held.length > process.argv[2]) held.shift();
      }`,
    // The binding's own handles are native memory that no tensor owns.
    'native.cjs': `${TF} const { binding } = tf.backend(), x = tf.ones([1]), values = new Float32Array([1]);
      const attrs = ['T', 'index_type'].map((name, at) => ({ name, type: binding.TF_ATTR_TYPE, value: at ? 3 : 1 }));
      const inputs = [binding.createTensor([1], 3, new Int32Array([1e5])), binding.createTensor([], 1, values)];
      for (let i = 0; i < 400; i++) {
        const [{ id }] = binding.executeOp('Fill', attrs, inputs, 1);
        if (process.argv[2] === 'close') binding.deleteTensor(id);
        x.square().dispose();
      }`,
  });
  const causes = (...args) => leaks(dir, ...args).findings.map(({ kind, cause }) => `${kind} ${cause}`);
  assert.deepEqual(causes('heap.cjs', 'Infinity'), ['js-heap heap-growth']);
  assert.deepEqual(causes('heap.cjs', '100'), []);
  assert.deepEqual(causes('native.cjs'), ['native native-growth']);
  assert.deepEqual(causes('native.cjs', 'close'), []);
});

test('--fail-on fails on its verdict and on worse ones', () => {
  const dir = project({
    'grows.cjs': `const tf = require('@tensorflow/tfjs'); let rows = tf.ones([1]);
      for (let i = 0; i < process.argv[2]; i++) {
        const old = rows;
        rows = tf.ones([old.size + 8]);
        old.dispose();
      }`,
  });
  const statuses = (passes) => {
    const { verdict, status } = leaks(dir, '--output-dir', passes, 'grows.cjs', passes);
    return [verdict, status, ...['suspect', 'inconclusive'].map((bar) => leaks(dir, '--fail-on', bar, passes).status)];
  };
  assert.deepEqual(statuses('40'), ['suspect', 0, 1, 1]);
  assert.deepEqual(statuses('2'), ['inconclusive', 0, 0, 1]);
  assert.deepEqual(statuses('6'), ['clean', 0, 0, 0]);
  assert.equal(cli(['leaks', '--fail-on', 'clean', '6'], { cwd: dir }).status, 2);
});

test('bad input is named, and exits 2', () => {
  const dir = project({ 'notes.txt': 'hello', 'empty.cjs': '' });
  const failure = (...args) => {
    const { status, stderr } = cli(['leaks', ...args], { cwd: dir });
    assert.equal(status, 2);
    return stderr;
  };
  assert.match(failure(), /takes a SCRIPT/);
  assert.match(failure('missing.js'), /no script missing\.js/);
  assert.match(failure('notes.txt'), /notes\.txt/);
  assert.match(failure('--duration', 'soon', 'empty.cjs'), /"soon" is not a duration/);
  assert.match(failure('--duration', '5', '.'), /for a script/);
  assert.equal(leaks(dir, 'empty.cjs').verdict, 'inconclusive');
  assert.deepEqual(['90', '1.5m', '250ms', '2h'].map(parseDuration), [90_000, 90_000, 250, 7_200_000]);
});
