import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, native, profileSource, project, report } from '../support/programs.js';
import { IMPORT_TF, keepTensor, REQUIRE_TF } from '../support/snippets.js';
import { requireFixture } from '../support/tracking.js';

const rowsAtExit = (target) => report(target, '--snapshot', 'exit').snapshot.devices[0].tensors;
const TYPESCRIPT = `${IMPORT_TF}\n\ninterface Size {\n  elements: number;\n}\n\n${keepTensor(25)}\n`;

test('a program is profiled with no edit, and its line is found, however it is started', () => {
  const dir = project({
    'a.cjs': `${REQUIRE_TF}\n${keepTensor(25)}`,
    'ü b.mjs': `${IMPORT_TF}\n${keepTensor(25)}`,
    'c.ts': TYPESCRIPT,
    'package.json': JSON.stringify({ scripts: { train: 'node a.cjs' } }),
  });
  const cases = [
    [['a.cjs'], 'a.cjs', 4],
    [['ü b.mjs'], 'ü b.mjs', 4],
    [['--', 'node_modules/.bin/tsx', 'c.ts'], 'c.ts', 9],
    [['--', 'npm', 'run', 'train'], 'a.cjs', 4],
  ];
  cases.forEach(([program, file, line], at) => {
    const { status, stderr } = cli(['run', '--output-dir', `out${at}`, ...program], { cwd: dir });
    assert.equal(status, 0, stderr);
    assert.equal(stderr.match(/^Peak /gm).length, 1);
    const [{ name, bytes, site }] = rowsAtExit(path.join(dir, `out${at}`));
    assert.deepEqual({ name, bytes, site }, { name: 'zeros', bytes: 100, site: { file: path.join(dir, file), line } });
  });
});

test('a bundled, minified program keeps its labels, its steps and its lines', () => {
  const dir = project({
    'train.js': `import * as tf from '@tensorflow/tfjs';
const model = tf.sequential({ layers: [tf.layers.dense({ name: 'dense', units: 2, inputShape: [3] })] });
const optimizer = tf.train.sgd(0.1);
for (let step = 0; step < 3; step++) optimizer.minimize(() => model.apply(tf.ones([4, 3])).sum());
globalThis.kept = tf.ones([77]);`,
  });
  requireFixture('esbuild').buildSync({
    absWorkingDir: dir,
    entryPoints: ['train.js'],
    outfile: 'bundle.cjs',
    bundle: true,
    minify: true,
    sourcemap: true,
    platform: 'node',
    logLevel: 'error',
  });
  const { stderr } = cli(['run', '--output-dir', 'out', 'bundle.cjs'], { cwd: dir });
  const rows = rowsAtExit(path.join(dir, 'out'));
  assert.match(stderr, /: 3 steps on/);
  assert.equal(rows.find(({ name }) => name === 'dense/kernel').category, 'parameter');
  assert.equal(rows.find(({ name }) => name === 'SGD/c').category, 'optimizer');
  assert.deepEqual(rows[0].site, { file: path.join(dir, 'train.js'), line: 5 });
});

test('each worker and child process that uses TF.js gets a report of its own', () => {
  const dir = project({
    'main.cjs': `${REQUIRE_TF}\n${keepTensor(1)}
const { Worker } = require('node:worker_threads');
require('node:child_process').fork('child.cjs');
new Worker('./child.cjs', { argv: ['worker'] });
new Worker('1', { eval: true });
const doomed = new Worker('./doomed.cjs').on('message', () => doomed.terminate());`,
    'child.cjs': `${REQUIRE_TF}\n${keepTensor('process.argv[2] ? 2 : 3')}`,
    'doomed.cjs': `${REQUIRE_TF}\n${keepTensor(4)}
setTimeout(() => require('node:worker_threads').parentPort.postMessage('done'), 1000);
setInterval(() => {}, 1000);`,
  });
  const out = path.join(dir, 'out');
  const { status, stderr } = cli(['run', '--output-dir', out, 'main.cjs'], { cwd: dir });
  const folders = [out, ...readdirSync(out).flatMap((name) => (name.includes('process') ? path.join(out, name) : []))];
  const peaks = folders.map((folder) => report(path.join(folder, 'memprofile.txt')).snapshot.devices[0].tensorBytes);
  assert.equal(status, 0);
  assert.equal(peaks[0], 4);
  assert.deepEqual(
    peaks.sort((a, b) => a - b),
    [4, 8, 12, 16],
  );
  assert.equal(stderr.match(/^Report: /gm).length, 4);
});

test("all that follows the script is the script's, and its exit code is passed on", () => {
  const dir = project({
    'a.cjs': `${REQUIRE_TF}\n${keepTensor(1)}\nconsole.log(process.argv.slice(2).join(' '));\nprocess.exit(7);`,
  });
  const args = '--lr 1e-5 0x10 --help -h --output_dir out -- --version';
  const { status, stdout, stderr } = cli(['run', 'a.cjs', ...args.split(' ')], { cwd: dir });
  assert.deepEqual([status, stdout], [7, `${args}\n`]);
  assert.match(stderr, /exited with code 7\n[\s\S]*Report: out.memprofile\.txt\n$/);
});

test('bad usage gets exit 2 and one line', () => {
  const dir = project({ 'a.cjs': '', file: '' });
  const cases = [
    [[], /name a command/],
    [['profile'], /no command "profile"/],
    [['run'], /name a script/],
    [['run', 'missing.js'], /no script missing\.js/],
    [['run', '--', 'no-such-program'], /cannot start no-such-program/],
    [['run', '--output-dir', 'file/out', 'a.cjs'], /cannot write to the output folder/],
    [['run', '--outputs', 'x', 'a.cjs'], /Unknown argument/],
    [['report', 'missing'], /missing: no such file or folder/],
    [['report', '.'], /holds no memprofile/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = cli(args, { cwd: dir });
    assert.deepEqual([status, stderr.trim().split('\n').length], [2, 1], stderr);
    assert.match(stderr, message);
  }
  const idle = cli(['run', 'a.cjs'], { cwd: dir });
  assert.equal(idle.status, 0);
  assert.match(idle.stderr, /^tfjs-memlab: nothing was recorded.*\n$/);
  assert.deepEqual(readdirSync(dir).sort(), ['a.cjs', 'file', 'node_modules']);
});

test('tfjs-node on a Node that has dropped what it needs gets a line that mends it', native, () => {
  const withLine = (line) =>
    profileSource(`delete require('node:util').isNullOrUndefined;
${line}
const tf = require('@tensorflow/tfjs-node-gpu');
tf.ones([2]).reshape([1, 2]).sum();`);
  const { status, stderr } = withLine('');
  assert.equal(status, 1);
  assert.equal(stderr.match(/Use Node 20 or 22/g).length, 1);
  const mended = withLine(/at the top of the program: (.*)/.exec(stderr)[1]);
  assert.equal(mended.status, 0, mended.stderr);
  assert.doesNotMatch(mended.stderr, /isNullOrUndefined/);
});
