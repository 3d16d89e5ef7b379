// The saver as a user turns it on.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { createContext, runInContext } from 'node:vm';
import { buildSync } from 'esbuild';
import { preferPoolAllocator } from '../../dist/src/node/allocator-choice.js';
import { cli, fixtures, native, node, project, report } from '../support/programs.js';

const resnet = path.join(fixtures, 'saver', 'resnet.cjs');
const SMALL = { STEPS: '1', BATCH: '16' };
const MIB = 2 ** 20;

function printed({ status, stdout, stderr }) {
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

test('a training takes a fifth of the memory, fits a limit that it died under, and is planned so', native, () => {
  const cwd = project();
  const env = { ...SMALL, MALLOC_MMAP_THRESHOLD_: '65536' };
  const plain = printed(node([resnet], { cwd, env }));
  const alone = printed(node(['--import', 'tfjs-memlab/save-memory', resnet], { cwd, env }));
  assert.deepEqual([alone.weightsHash, alone.loss], [plain.weightsHash, plain.loss]);
  assert.ok(alone.rssRise < plain.rssRise / 4.5, `${alone.rssRise / MIB} MiB, against ${plain.rssRise / MIB}`);

  const limited = (...flags) =>
    cli(['run', '--output-dir', 'out', '--memory-limit', '96MiB', ...flags, resnet], { cwd, env: SMALL });
  assert.match(limited().stderr, /OOM when allocating/);
  const saved = limited('--save-memory');
  assert.equal(printed(saved).weightsHash, plain.weightsHash);
  assert.match(saved.stderr, /The memory saver kept at most .*\nIt ran \d+ kernels again, for about [\d.]+% more work/);
  const { snapshot, saver } = report(path.join(cwd, 'out'));
  assert.ok(saver.recompute === 0.1 && saver.repeatedWork > 0 && saver.repeatedWork <= 0.1 * saver.work);

  const { points } = printed(cli(['plan', '--save-memory', '--format', 'json', resnet], { cwd, env: SMALL }));
  assert.ok(Math.abs(points[0].peakBytes / snapshot.devices[0].tensorBytes - 1) < 0.01);
});

test('a U-Net of 31M parameters and 59 GiB is planned at 5.5 GiB at most', () => {
  const env = { WIDTH: '64', SIZE: '512', BATCH: '8', STEPS: '1' };
  const args = [
    'plan',
    '--save-memory',
    '--recompute',
    '20%',
    '--format',
    'json',
    path.join(fixtures, 'saver', 'unet-bn.cjs'),
  ];
  const { points, whatIfs } = printed(cli(args, { env }));
  assert.equal(whatIfs.recompute, 0.2);
  assert.ok(points[0].peakBytes > 2048 * MIB && points[0].peakBytes < 5.5 * 1024 * MIB, `${points[0].peakBytes}`);
});

test('with require and --profile 1 the run is profiled, in the allocator that the saver chose', native, () => {
  const cwd = project({
    'train.cjs': `
      require('tfjs-memlab/save-memory').saveMemory({ recompute: 0.25 });
      const tf = require('@tensorflow/tfjs-node-gpu');
      tf.tidy(() => Array(16).fill().reduce((x) => x.tanh(), tf.fill([2 ** 18], 1)));
      console.log(process.env.TF_CPU_ALLOCATOR_USE_BFC);`,
  });
  const args = ['--import', 'tfjs-memlab/register', 'train.cjs', '--profile', '1', '--profile-dir', 'out'];
  assert.equal(printed(node(args, { cwd })), true);
  assert.equal(report(path.join(cwd, 'out')).saver.recompute, 0.25);
  const text = readFileSync(path.join(cwd, 'out', 'memprofile.txt'), 'utf8');
  assert.match(text, /kept at most 2\.00 MiB of tensors, in place of 1[67]\.00 MiB/);
});

test("the user's choice of an allocator stands", () => {
  for (const env of [{ TF_CPU_ALLOCATOR_USE_BFC: 'false' }, { MALLOC_ARENA_MAX: '2' }]) {
    const after = { ...env };
    preferPoolAllocator(after);
    assert.deepEqual(after, env);
  }
});

test('--recompute is a share, and goes with --save-memory', () => {
  for (const [flags, message] of [
    [['--save-memory', '--recompute', '10'], /takes a share from 0% to 100%, such as 10%, and "10" is not one/],
    [['--recompute', '10%'], /--recompute goes with --save-memory/],
  ]) {
    const { status, stderr } = cli(['run', ...flags, resnet]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test("it works in a minified bundle, with nothing of Node's", () => {
  const contents = `
    import { saveMemory } from 'tfjs-memlab/save-memory';
    import * as tf from '@tensorflow/tfjs';
    tf.setBackend('cpu');
    globalThis.train = () => {
      const w = tf.variable(tf.randomUniform([65536], -1, 1, 'float32', 1));
      const [optimizer, backend] = [tf.train.sgd(0.1), tf.backend()];
      const { write } = backend;
      let most = 0;
      backend.write = (...args) => ((most = Math.max(most, backend.numDataIds())), write.apply(backend, args));
      optimizer.minimize(() => Array(20).fill().reduce((x) => x.tanh().sin(), w).mean());
      return { weights: w.dataSync().join(), most };
    };
    globalThis.stop = () => saveMemory().stop();`;
  const options = { bundle: true, minify: true, platform: 'browser', write: false, logLevel: 'silent' };
  const [{ text }] = buildSync({ ...options, stdin: { contents, resolveDir: project() } }).outputFiles;
  const page = createContext({
    console: { warn() {} },
    performance,
    TextEncoder,
    setTimeout,
    navigator: {},
    document: {},
  });
  runInContext(`window = self = globalThis; ${text}`, page);
  const saved = page.train();
  page.stop();
  const plain = page.train();
  assert.equal(saved.weights, plain.weights);
  assert.ok(saved.most < 0.6 * plain.most, `${saved.most} buffers, against ${plain.most}`);
});
