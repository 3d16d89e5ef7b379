// A plan must never really train, however its command starts Node.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { findEscape } from '../../dist/src/node/plan/escapes.js';
import { cli, cliPath, project } from '../support/programs.js';
import { assertRefused, plan } from './plans.js';

const linux = { skip: process.platform !== 'linux' && 'it takes /proc' };
const TRAIN = `const tf = require('@tensorflow/tfjs');
const fs = require('node:fs');
const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [8], units: 4 })] });
model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
const save = () => fs.writeFileSync('checkpoint', 'overwritten');
const train = () => model.fit(tf.ones([8, 8]), tf.ones([8, 4]), { batchSize: 4, verbose: 0 });`;
const SAVES = `${TRAIN}\ntrain().then(() => model.save({ save }));`;
const trainer = (files) => project({ 'train.cjs': SAVES, checkpoint: 'trained', ...files });
const assertKept = (cwd) => assert.equal(readFileSync(path.join(cwd, 'checkpoint'), 'utf8'), 'trained');

test('the dry run passes an npm script that sets NODE_OPTIONS, then a child and a worker with their own env', () => {
  const cwd = trainer({
    'package.json': JSON.stringify({ scripts: { train: 'NODE_OPTIONS=--max-old-space-size=2048 node first.cjs' } }),
    'first.cjs': `require('tfjs-memlab/register');
      require('node:child_process').fork('second.cjs', { env: {} });`,
    'second.cjs': "new (require('node:worker_threads').Worker)('./train.cjs', { env: {}, execArgv: [] });",
  });
  assert.equal(plan(['--', 'npm', 'run', '-s', 'train'], cwd).points[0].updates, 2);
  assertKept(cwd);
});

test('the dry run comes first, in a command that profiles or has preloads of its own, and inside a run', () => {
  const cwd = trainer({ 'setup.cjs': "require('tfjs-memlab/register'); require('@tensorflow/tfjs');" });
  const line = `NODE_OPTIONS="--require ./setup.cjs $NODE_OPTIONS" node train.cjs`;
  assert.equal(plan(['--', process.execPath, cliPath, 'run', '--', 'sh', '-c', line], cwd).points[0].updates, 2);
  assert.match(cli(['run', cliPath, 'plan', 'train.cjs'], { cwd }).stdout, /^Peak at batch 4/);
  assertKept(cwd);
});

test('a command that the dry run cannot follow is refused before it starts', () => {
  const line = `touch started; NODE_OPTIONS= ${process.execPath} train.cjs`;
  const cwd = trainer({
    'train.sh': line,
    'parent.cjs': `require('node:child_process').execSync(${JSON.stringify(line)});`,
  });
  for (const command of [['--', 'sh', '-c', line], ['--', 'sh', 'train.sh'], ['parent.cjs']]) {
    assertRefused(command, cwd, /replaces NODE_OPTIONS and names Node by its path.*Name the script itself/);
  }
  assert.ok(!existsSync(path.join(cwd, 'started')));
});

test('the commands that leave the dry run behind are told from those that only look so', () => {
  const escapes = (line, hasShim = true) => findEscape(['sh', '-c', line], project(), hasShim) !== null;
  const leaving = ['bun train.js', 'cd app && deno run train.ts', 'docker run trainer', 'env -i node train.js'];
  leaving.push('sudo -u ml node train.js', 'ssh gpu npm run train', 'unset NODE_OPTIONS; exec ./bin/node train.js');
  const staying = ['node train.js --data bun --via ssh a.js', 'docker ps; node train.js', '/usr/bin/node train.js'];
  staying.push('NODE_OPTIONS="$NODE_OPTIONS --inspect" /usr/bin/node a.js', 'env -i PATH=$PATH node train.js');
  assert.deepEqual(
    [...leaving, ...staying].filter((line) => escapes(line)),
    leaving,
  );
  assert.deepEqual([escapes('NODE_OPTIONS= node a.js'), escapes('NODE_OPTIONS= node a.js', false)], [false, true]);
});

test('a Node that slips past is killed before it trains', linux, () => {
  const cwd = trainer({
    'hidden.sh': `name=NODE_; unset "\${name}OPTIONS"; real=${process.execPath}; $real train.cjs`,
  });
  assertRefused(['--', 'sh', 'hidden.sh'], cwd, /train.cjs" started without the preload, and was killed/);
  assertKept(cwd);
});

test('register ends a script that the dry run has not reached', () => {
  const cwd = trainer({
    'late.cjs': `Object.defineProperty(globalThis, Symbol.for('tfjs-memlab.session'), { value: null });
      require('tfjs-memlab/register');
      require('node:fs').writeFileSync('checkpoint', 'overwritten');`,
  });
  assertRefused(['late.cjs'], cwd, /late.cjs started without the preload/);
  assertKept(cwd);
});

test('exit and signal handlers save no made-up weights', () => {
  const cwd = trainer({
    'exit.cjs': `${TRAIN}\nprocess.on('exit', save).prependListener('exit', save);\ntrain();`,
    'signal.cjs': `${TRAIN}\nprocess.on('SIGINT', save);\nprocess.kill(process.pid, 'SIGINT');\nsetTimeout(train, 9000);`,
  });
  assert.match(plan(['exit.cjs'], cwd).warnings.join(), /exit handlers were not run/);
  assert.equal(cli(['plan', 'signal.cjs'], { cwd }).signal, 'SIGINT');
  assertKept(cwd);
});
