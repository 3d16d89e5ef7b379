// The API and `leaks` under the test runners that people use, as they set them up.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { runnersDir } from '../../scripts/test-tools/test-runners.mjs';
import { cli, fixtures, native, node, project, report, root } from '../support/programs.js';

const packages = path.join(runnersDir, 'node_modules');
const installed = { skip: !existsSync(packages) && 'Jest and Vitest are not set up' };
const jest = (name, ...args) => [path.join(packages, name, 'bin', 'jest.js'), '--testTimeout=120000', ...args];
const vitest = (pool) => [
  path.join(packages, 'vitest', 'vitest.mjs'),
  'run',
  '--globals',
  `--pool=${pool}`,
  '--maxWorkers=2',
  '--testTimeout=120000',
];

const HEADS = {
  cjs: (name, from) => `const ${name} = require('${from}');`,
  mjs: (name, from) => `import * as ${name} from '${from}';`,
};

/** Every function of the API, with what arithmetic says that it gives. */
const API = `
test('the whole API', async () => {
  await tf.ready();
  fakeTimers();
  memlab.stop();
  memlab.start({ outputDir: 'api-out' });
  const kept = memlab.nameTensor(tf.zeros([250]), 'kept');
  memlab.markStep();
  memlab.snapshot('first');
  memlab.markStep();
  runTimers();
  const { steps, peakBytes } = memlab.stop();
  assert.deepEqual([steps, peakBytes], [2, 1000]);
  kept.dispose();

  assert.equal(memlab.measurePeak(() => tf.dispose(tf.zeros([100]))).peakBytes, 400);
  assert.equal((await memlab.measurePeak(async () => tf.zeros([50]))).retainedBytes, 200);
  memlab.assertNoLeaks(() => tf.dispose(tf.zeros([2])));
  assert.throws(() => memlab.assertNoLeaks(() => void tf.zeros([2])), /api\\.test\\.\\w+:23\\b/);

  const model = layers.sequential({ layers: [layers.layers.dense({ units: 4, inputShape: [8] })] });
  const planned = memlab.plan(model, { shape: [1000, 8] }).points[0].peakBytes;
  assert.ok(planned >= 4 * (1000 * 12 + 36) && planned < 4 * 1000 * 24, String(planned));
});`;

/** It leaks on its line 6. What its `afterAll` disposes is no leak. */
const LEAKY = `
const held = [];
test('leaks', () => { for (let i = 0; i < 50; i++) tf.zeros([64, 64]); });
test('holds', () => { for (let i = 0; i < 50; i++) held.push(tf.zeros([64, 64])); });
afterAll(() => tf.dispose(held));`;

const TRAINS = `require('@tensorflow/tfjs-core');
test('saves', () => require('node:fs').writeFileSync('checkpoint', ''));`;

const RUNNER_LINES = {
  jest: 'const fakeTimers = () => jest.useFakeTimers(), runTimers = () => jest.runAllTimers();',
  vitest: 'const fakeTimers = () => vi.useFakeTimers(), runTimers = () => vi.runAllTimers();',
  node: "import { test, after as afterAll } from 'node:test'; const fakeTimers = () => {}, runTimers = fakeTimers;",
};

/** The package is copied in, as an install would, since runners compile a linked one as the user's own code. */
function suite(runner, kind, leakyFiles, backend = '@tensorflow/tfjs-backend-cpu') {
  const head = HEADS[kind];
  const jestImport = runner === 'jest' && kind === 'mjs' ? "import { jest } from '@jest/globals';" : '';
  const start = [head('tf', '@tensorflow/tfjs-core'), head('backend', backend), `${jestImport}${RUNNER_LINES[runner]}`];
  const api = [
    head('layers', '@tensorflow/tfjs-layers'),
    head('memlab', 'tfjs-memlab'),
    head('register', 'tfjs-memlab/register'),
  ];
  api.push(kind === 'cjs' ? head('assert', 'node:assert') : "import assert from 'node:assert';");
  const extension = kind === 'cjs' ? 'js' : 'mjs';
  const files = {
    'package.json': JSON.stringify({ jest: { testRegex: 'test\\.m?js$', cacheDirectory: '<rootDir>/cache' } }),
    [`api.test.${extension}`]: [...start, api.join(''), API].join('\n'),
  };
  for (const name of leakyFiles) files[`${name}.leaky.test.${extension}`] = `${start.join('\n')}\n${LEAKY}`;
  return withPackages(project(files));
}

function withPackages(dir) {
  const modules = path.join(dir, 'node_modules');
  rmSync(modules);
  mkdirSync(modules);
  for (const part of ['package.json', 'dist']) {
    cpSync(path.join(root, part), path.join(modules, 'tfjs-memlab', part), { recursive: true });
  }
  const link = (from, to) => symlinkSync(from, path.join(modules, to), 'junction');
  link(path.join(root, 'node_modules'), 'tfjs-memlab/node_modules');
  link(path.join(fixtures, 'node_modules', '@tensorflow'), '@tensorflow');
  link(path.join(packages, 'jest-environment-jsdom'), 'jest-environment-jsdom');
  return dir;
}

function assertApiRecorded(cwd) {
  const text = JSON.stringify(report(path.join(cwd, 'api-out'), '--snapshot', 'first'));
  assert.match(text, /"name":"kept"/);
}

const ESM = '--experimental-vm-modules';
const SETUPS = {
  'Jest 29 in band': ['jest', 'cjs', jest('jest29', '--runInBand'), ['a', 'b', 'c']],
  'Jest 30 with workers and jsdom': ['jest', 'cjs', jest('jest', '--maxWorkers=2', '--env=jsdom'), ['a']],
  'Jest 29 in ESM mode': ['jest', 'mjs', [ESM, ...jest('jest29', '--runInBand')], ['a']],
  'Jest 30 in ESM mode': ['jest', 'mjs', [ESM, ...jest('jest', '--runInBand')], ['a']],
  "Vitest's forks": ['vitest', 'mjs', vitest('forks'), ['a']],
  "Vitest's threads": ['vitest', 'mjs', vitest('threads'), ['a']],
  "Vitest's vmForks": ['vitest', 'mjs', vitest('vmForks'), ['a', 'b']],
  "Vitest's vmThreads": ['vitest', 'mjs', vitest('vmThreads'), ['a']],
  'node:test': ['node', 'mjs', ['--test'], ['a']],
};

for (const [name, [runner, kind, args, leakyFiles]] of Object.entries(SETUPS)) {
  test(`under ${name}, the API works and \`leaks\` finds each file's leak`, installed, () => {
    const cwd = suite(runner, kind, leakyFiles);
    const command = ['leaks', '--format', 'json', '--', process.execPath, ...args];
    const { status, stdout, stderr } = cli(command, { cwd });
    assert.equal(status, 1, stderr);
    const { findings, notes } = JSON.parse(stdout);
    assert.doesNotMatch(notes.join(), /exited with|killed|cut/, stderr);
    assert.deepEqual(
      findings.map(({ site, verdict, tensors }) => [path.parse(site.file).name, site.line, verdict, tensors]).sort(),
      leakyFiles.map((file) => [`${file}.leaky.test`, 6, 'leak', 50]),
    );
    assertApiRecorded(cwd);
  });
}

test('under Jest 30 alone, the API works on native TensorFlow', { skip: installed.skip || native.skip }, () => {
  const cwd = suite('jest', 'cjs', [], '@tensorflow/tfjs-node-gpu');
  const { status, stderr } = node(jest('jest'), { cwd });
  assert.equal(status, 0, stderr);
  assertApiRecorded(cwd);
});

test('`run` gives a summary of each test file', installed, () => {
  const cwd = suite('jest', 'cjs', ['a', 'b']);
  const { status, stderr } = cli(['run', '--', process.execPath, ...jest('jest', '--runInBand', 'leaky')], { cwd });
  assert.equal(status, 0, stderr);
  assert.equal(new Set(stderr.match(/^Report: .*/gm)).size, 2, stderr);
});

test('`plan` refuses a Jest command before a test can train', installed, () => {
  const cwd = withPackages(project({ 'package.json': '{}', 'a.test.js': TRAINS }));
  const { status, stderr } = cli(['plan', '--', process.execPath, ...jest('jest', '--runInBand')], { cwd });
  assert.equal(status, 2);
  assert.match(stderr, /TF\.js is loaded in a vm context/);
  assert.ok(!existsSync(path.join(cwd, 'checkpoint')));
});
