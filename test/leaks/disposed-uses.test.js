// A use after dispose gets its three lines, and its fix makes it go.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { adviceFor } from '../../dist/reporters/leaks/advice.js';
import { fixOfDisposedUse } from '../../dist/reporters/leaks/disposed-uses.js';
import { cli, fixtures, native, project } from '../support/programs.js';
import { loadTf, requireFixture } from '../support/tracking.js';
import { edited, runSource, sourceOf } from './sources.js';

const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');

function linesOf({ disposedUses }) {
  return disposedUses.map(({ made, disposed, used, by, count }) => [made?.line, disposed?.line, used.line, by, count]);
}

function marksOf(source) {
  const lineOf = (mark) => source.split('\n').findIndex((text) => text.includes(`// ${mark}`)) + 1;
  return [lineOf('made'), lineOf('disposed'), lineOf('used'), /disposed: (\w+)/.exec(source)[1], 8];
}

for (const name of Object.keys(requireFixture('./leaks/more/disposed.cjs'))) {
  test(name, native, async () => {
    const source = sourceOf(name);
    const [made, disposed, used, by, count] = marksOf(source);
    assert.deepEqual(linesOf(await runSource(tf, source)), [[made, disposed, used, by, count]]);
    // A normal run knows only of the disposals that come after the first use.
    const isDisposedOnce = /a cache|fitDataset/.test(name);
    assert.deepEqual(linesOf(await runSource(tf, source, { thorough: false })), [
      isDisposedOnce ? [undefined, undefined, used, null, count] : [made, disposed, used, by, count],
    ]);
  });
}

test('the cpu backend shows them too', native, async () => {
  const source = sourceOf('an op that is called as a function');
  await tf.setBackend('cpu');
  const report = await runSource(tf, source).finally(() => tf.setBackend('tensorflow'));
  assert.deepEqual(linesOf(report), [marksOf(source)]);
});

test('a leak that its error may cause is not told to dispose more, and another leak still is', native, async () => {
  const source = sourceOf('an error that skips the clean-up of another tensor');
  const [finding] = (await runSource(tf, source)).findings;
  assert.match(adviceFor(finding).fix, /^Mend the use after dispose first/);
  const beside = edited(source, [/ {4}for \(/, 'for (let i = 0; i < 40; i++) tf.zeros([9]); $&']);
  const { findings } = await runSource(tf, beside);
  assert.deepEqual(findings.map(({ cause }) => cause).sort(), ['disposed-use', 'dropped-result']);
});

/** The case, what the advice says, and the edits that follow it. */
const FIXES = [
  [
    'advice/tidy-then',
    /Pass the tensor to tf\.keep\(\) where it is made, and free it only after this use/,
    [/tf\.randomUniform.*\)/, 'tf.keep($&)'],
    [/(detect\(frame\))\.then/, '$1.finally(() => frame.dispose()).then'],
  ],
  [
    'advice/overlapping-scopes',
    /newest scope.*tf\.keep\(\) where it is made/,
    [/tf\.randomUniform.*\)/, 'tf.keep($&)'],
    [/\.data\(\);/, '$& picture.dispose();'],
  ],
  ['an error that skips the clean-up of another tensor', /Move that dispose/, [/(x\.dispose.*\n)(.*\n)/, '$2$1']],
  ['a model that is swapped under a request', /Move that dispose/, [/(model\.dispose.*\n)(.*\n)/, '$2$1']],
  ['a batch that fitDataset is handed twice', /Hand it a clone/, [/xs: xs/, '$&.clone()']],
];

for (const [name, advice, ...edits] of FIXES) {
  test(`the fix makes ${name} clean`, native, async () => {
    const source = sourceOf(name).replace('await handle()', '$&.catch(() => {})');
    const { disposedUses } = await runSource(tf, source);
    assert.match(fixOfDisposedUse(disposedUses[0]), advice);
    const after = await runSource(tf, edits.reduce(edited, source));
    assert.deepEqual([after.verdict, after.findings, after.disposedUses], ['clean', [], []]);
    assert.ok(after.grownBy <= 4, `TF.js counts ${after.grownBy} more tensors`);
  });
}

test('the commands tell of a use that ends the program, and of one that it catches', native, () => {
  const cwd = project({});
  const sample = (name) => path.join(fixtures, 'leaks', 'advice', `${name}.cjs`);
  const crash = cli(['leaks', '--output-dir', 'out', sample('tidy-then')], { cwd });
  assert.equal(crash.status, 2);
  assert.match(crash.stdout, /use after dispose at .*:5: float32\[32, 32, 3\], 1 time\n[\s\S]*> 5 \|/);
  assert.match(crash.stdout, /Made at +\S+:10\n +> 10 \|.*\n +Freed at +\S+:9, by\s+tidy\(\)\n +> +9 \|/);
  const [{ made, count }] = JSON.parse(cli(['leaks', '--format', 'json', 'out'], { cwd }).stdout).disposedUses;
  assert.deepEqual([made, count], [{ file: sample('tidy-then'), line: 10 }, 1]);

  const { stdout, stderr } = cli(['run', sample('overlapping-scopes')], { cwd });
  assert.equal(stdout, 'failed requests: 20\n');
  assert.match(stderr, /Leaks: clean, with 1 use after dispose\n +use after dispose at .*:10: .*20 times/);
  assert.match(stderr, /Made at +\S+:8\n +Freed at +\S+:14, by\s+endScope/);
});
