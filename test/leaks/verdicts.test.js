// The verdicts on programs of our own, in this process. The marks in each program say which lines leak.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { native } from '../support/programs.js';
import { loadTf, requireFixture } from '../support/tracking.js';
import { runSource, sourceOf } from './sources.js';
import { watch } from './watching.js';

const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');
const leakingFile = requireFixture.resolve('./leaks/more/leaking.cjs');
const STOPPED = { exitCode: null, signal: 'SIGINT', error: null };

function marksOf(program) {
  const source = readFileSync(leakingFile, 'utf8');
  const first = source.slice(0, source.indexOf(String(program))).split('\n').length;
  return String(program)
    .split('\n')
    .flatMap(
      (text, at) =>
        /\/\/ leak: (\S+)/
          .exec(text)
          ?.slice(1)
          .map((cause) => ({ line: first + at, cause })) ?? [],
    );
}

for (const [name, program] of Object.entries(requireFixture(leakingFile))) {
  test(`leaks: ${name}`, native, async () => {
    const { verdict, findings, result } = await watch(tf, program);
    const found = findings.map(({ site, cause }) => ({ line: site.line, cause })).sort((a, b) => a.line - b.line);
    assert.deepEqual(found, marksOf(program));
    assert.equal(verdict, 'leak');
    assert.ok(findings.every(({ site }) => site.file === leakingFile && !site.inferred));
    if (result?.tensors) assert.equal(findings[0].tensors, result.tensors);
  });
}

for (const [name, program] of Object.entries(requireFixture('./leaks/more/clean.cjs'))) {
  test(`clean: ${name}`, native, async () => {
    const { verdict, findings, disposedUses } = await watch(tf, program);
    assert.deepEqual([findings, disposedUses], [[], []]);
    assert.equal(verdict, name.includes('only counted') ? 'inconclusive' : 'clean');
    const normal = await watch(tf, program, { thorough: false });
    // A normal run forces no collection, so it may not know whether tensors are still held.
    assert.deepEqual(
      normal.findings.filter(({ doubt }) => doubt !== 'unchecked'),
      [],
    );
  });
}

test('a normal run names the line of a rare leak beside a busy one', native, async () => {
  const program = requireFixture(leakingFile)['a slow leak beside a larger buffer'];
  const { findings } = await watch(tf, program, { thorough: false });
  assert.deepEqual(
    findings.map(({ site, tensors }) => [site.line, tensors]),
    [[marksOf(program)[0].line, 12]],
  );
});

test('a normal run tells the states that TF.js keeps from a keep of its own', native, async () => {
  const causeOf = async (name) => (await runSource(tf, sourceOf(name), { thorough: false })).findings[0].cause;
  assert.equal(await causeOf('stream-forecast'), 'tfjs-stateful-rnn');
  assert.equal(await causeOf('keep inside a tidy'), 'kept');
});

test('the figures are those of the arithmetic', native, async () => {
  const { findings, grownBy } = await watch(tf, () => {
    const w = tf.tidy(() => tf.variable(tf.ones([3])));
    const optimizer = tf.train.sgd(0.1);
    for (let step = 0; step < 40; step++) {
      optimizer.minimize(() => w.square().sum());
      if (step % 2 === 0) tf.zeros([10, 25]);
      tf.zeros([5], 'int32');
    }
  });
  const figures = findings.map(({ tensors, bytes, rows, growth }) => [tensors, bytes, rows, growth.per, growth.bytes]);
  assert.deepEqual(figures, [
    [20, 20_000, [{ op: 'zeros', shape: [10, 25], dtype: 'float32', count: 20, bytes: 20_000 }], 'step', 500],
    [40, 800, [{ op: 'zeros', shape: [5], dtype: 'int32', count: 40, bytes: 800 }], 'step', 20],
  ]);
  assert.equal(grownBy, 20 + 40 + 2);
});

test('what is held is only a suspect when the run is cut short, and what is lost is a leak', native, async () => {
  const gathered = [];
  const gather = () => {
    for (let i = 0; i < 30; i++) gathered.push(tf.ones([2]));
  };
  const held = await watch(tf, gather, { end: STOPPED });
  assert.deepEqual([held.verdict, held.findings[0].doubt, held.findings[0].evidence.lost], ['suspect', 'cut-short', 0]);
  const drop = () => {
    for (let i = 0; i < 30; i++) tf.ones([2]);
  };
  assert.equal((await watch(tf, drop, { end: STOPPED })).verdict, 'leak');
});

test('a short run, a crash and a run with no end are never clean', native, async () => {
  const passes = (count) => () => {
    for (let i = 0; i < count; i++) tf.ones([2]).dispose();
  };
  const verdictOf = async (count, options) => {
    const { verdict, notes } = await watch(tf, passes(count), options);
    return `${verdict} ${notes}`;
  };
  assert.match(await verdictOf(3), /^inconclusive .*too short/);
  assert.match(await verdictOf(30, { end: { exitCode: 1, signal: null, error: 'boom' } }), /^inconclusive .*boom/);
  assert.match(
    await verdictOf(30, { end: { exitCode: null, signal: 'SIGKILL', error: null } }),
    /^inconclusive .*SIGKILL/,
  );
  assert.match(await verdictOf(30, { end: null }), /^inconclusive .*no recorded end/);
  assert.equal(await verdictOf(30, { end: STOPPED }), 'clean ');
});

test('a steady run writes next to no evidence', native, async () => {
  const ring = [];
  const program = () => {
    for (let i = 0; i < 20_000; i++) {
      ring.push(tf.zeros([1]));
      if (ring.length > 50) ring.shift().dispose();
    }
  };
  const { capture, verdict } = await watch(tf, program, { thorough: false });
  const evidence = capture.split('\n').filter((line) => /^\{"type":"(?:growth|memory|buildup)"/.test(line));
  assert.equal(verdict, 'clean');
  assert.ok(evidence.join('\n').length < 20_000, `${evidence.length} records`);
});

test('on the cpu backend no lost tensor is kept alive, and the report says who frees them', native, async () => {
  await tf.setBackend('cpu');
  let heldBytes = 0;
  const { notes, findings } = await watch(tf, () => {
    const before = process.memoryUsage().arrayBuffers;
    for (let i = 0; i < 200; i++) tf.zeros([1024, 1024]);
    heldBytes = process.memoryUsage().arrayBuffers - before;
  });
  await tf.setBackend('tensorflow');
  assert.equal(findings[0].bytes, 800 * 2 ** 20);
  assert.ok(heldBytes < 400 * 2 ** 20, `${heldBytes} bytes were held`);
  assert.match(notes.join(), /cpu backend the garbage collector frees/);
});
