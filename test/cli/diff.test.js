import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { cli, native, profileSource, project, report } from '../support/programs.js';
import { foreignReport } from '../support/reports.js';

const PROGRAM = `const tf = require('@tensorflow/tfjs-node-gpu');
const batch = Number(process.env.BATCH ?? 16);
const model = tf.sequential();
model.add(tf.layers.dense({ units: 64, activation: 'relu', inputShape: [100] }));
if (process.env.DEEPER) model.add(tf.layers.dense({ units: 64, activation: 'relu' }));
model.add(tf.layers.dense({ units: 10 }));
model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
(async () => {
  const [xs, ys] = [tf.ones([batch, 100]), tf.ones([batch, 10])];
  for (let step = 0; step < 12; step++) {
    if (process.env.LEAK) tf.zeros([1000]);
    await model.trainOnBatch(xs, ys);
  }
})();
`;
const LEAKING_LINE = 11;
/** Moves every line, and every layer's counter. */
const PRELUDE = `// Another checkout.
require('@tensorflow/tfjs-node-gpu').layers.dense({ units: 1 });
`;

function diffJson(...args) {
  const { status, stdout, stderr } = cli(['diff', ...args, '--format', 'json']);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

const growthOf = ({ before: earlier, after }) => after - earlier;

describe('diff of real runs', native, () => {
  const textOf = ({ out }) => path.join(out, 'memprofile.txt');
  let base;
  before(() => {
    base = profileSource(PROGRAM);
  });

  test('memprofile.txt reads as its capture does', () => {
    for (const label of ['peak', 'last']) {
      const [fromText, fromCapture] = [textOf(base), base.out].map((target) => {
        const { steps, snapshots, warnings, snapshot, outOfMemory } = report(target, '--snapshot', label);
        return { steps, snapshots, warnings, snapshot, outOfMemory };
      });
      assert.deepEqual(fromText, fromCapture);
    }
  });

  test('two like runs give an empty diff, from other folders, lines and counters', () => {
    const like = profileSource(PRELUDE + PROGRAM, { file: 'moved.cjs' });
    assert.match(readFileSync(textOf(like), 'utf8'), /dense_Dense3\/kernel/);
    const { formatVersion, comparisons } = diffJson(textOf(base), textOf(like), '--max-growth', '0');
    assert.equal(formatVersion, 1);
    assert.deepEqual(
      comparisons.map(({ from, to, rows }) => [from, to, rows]),
      [
        ['peak', 'peak', []],
        ['last', 'last', []],
      ],
    );
  });

  test('a larger batch changes rows, and adds and removes none', () => {
    const larger = profileSource(PRELUDE + PROGRAM, { env: { BATCH: '64' } });
    const [forward] = diffJson(textOf(base), textOf(larger), '--snapshot', 'forward').comparisons;
    assert.deepEqual([...new Set(forward.rows.map(({ change }) => change))], ['changed']);
    assert.ok(growthOf(forward.categories.activation) >= 4 * 48 * 64);
    assert.equal(growthOf(forward.categories.anonymous), 4 * 48 * (100 + 10));
    assert.equal(growthOf(forward.categories.parameter), 0);
  });

  test("an added layer adds its weights and Adam's two slots for each", () => {
    const deeper = profileSource(PROGRAM, { env: { DEEPER: '1' } });
    const [last] = diffJson(base.out, textOf(deeper), '--snapshot', 'last').comparisons;
    assert.equal(growthOf(last.tensorBytes), 3 * 4 * (64 * 64 + 64));
    assert.deepEqual(
      last.rows.map(({ change, name }) => `${change} ${name}`),
      ['kernel', 'kernel/m', 'kernel/v', 'bias', 'bias/m', 'bias/v'].map((name) => `added dense_Dense2/${name}`),
    );
  });

  test('a leak between two steps is one row, with its line', () => {
    const { out } = profileSource(PROGRAM, { env: { LEAK: '1' } });
    const [{ from, to, rows }] = diffJson(out, '--from', 'step:3', '--to', 'step:10').comparisons;
    assert.deepEqual([from, to], ['step:3', 'step:10']);
    assert.deepEqual(
      rows.map(({ bytes, site }) => [growthOf(bytes), site.file, site.line]),
      [[7 * 4000, 'program.cjs', LEAKING_LINE]],
    );
  });
});

describe('the diff command', () => {
  const sized = (units, size) => foreignReport([['fc.weight', [units, 1024], size]], size);
  const cwd = project({ 'a.txt': sized(1024, '4.00M'), 'b.txt': sized(1280, '5.00M'), 'empty.txt': '' });
  const diff = (...args) => cli(['diff', ...args], { cwd });

  test('exits 1 when the budget is broken, and says why though the diff goes to a file', () => {
    assert.equal(diff('a.txt', 'b.txt', '--max-growth', '1MiB').status, 0);
    const { status, stdout, stderr } = diff('a.txt', 'b.txt', '--max-growth=5%', '--format=markdown', '--output=d.md');
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, /Over budget: 819\.20 KiB more than the allowed growth of 204\.80 KiB/);
    assert.match(readFileSync(path.join(cwd, 'd.md'), 'utf8'), /^\| \+1\.00 MiB \| changed \| `fc\.weight` /m);
  });

  test('prints text with no colour into a pipe, and HTML when asked', () => {
    const { stdout } = diff('a.txt', 'b.txt');
    assert.match(stdout, /^a\.txt → b\.txt\nsnapshot 1: the tensors grew by about 1\.00 MiB \(25\.0%\)\.\n/);
    assert.ok(!stdout.includes('\x1b'));
    assert.match(diff('a.txt', 'b.txt', '--format', 'html').stdout, /^<!doctype html>.*fc\.weight/is);
  });

  test('exits 2 with the cause of bad usage or input', () => {
    const refusals = [
      [[], /one or two paths/],
      [['a.txt'], /a\.txt holds only one snapshot/],
      [['a.txt', 'empty.txt'], /empty\.txt: the file is empty/],
      [['a.txt', 'b.txt', '--snapshot', 'peak'], /a\.txt: there is no snapshot "peak"\. There are: 1/],
      [['a.txt', 'b.txt', '--snapshot', '1', '--to', '1'], /either --snapshot/],
      [['a.txt', 'b.txt', '--max-growth', 'lots'], /like 5% or 10MiB, not "lots"/],
      [['a.txt', 'b.txt', '--top', 'all'], /--top takes a whole number/],
    ];
    for (const [args, message] of refusals) {
      const { status, stdout, stderr } = diff(...args);
      assert.deepEqual([status, stdout], [2, ''], args.join(' '));
      assert.match(stderr, message);
    }
  });
});
