// Memory that grows where tf.memory() does not show it, or that the garbage collector hides. Each fix is followed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { adviceFor } from '../../dist/reporters/leaks/advice.js';
import { readCapture } from '../../dist/src/formats/capture-reader.js';
import { cli, fixtures, native, project } from '../support/programs.js';
import { loadTf } from '../support/tracking.js';
import { edited, runSource, sourceOf } from './sources.js';

const MIB = 2 ** 20;
const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');

/** Runs a sample in a process of its own, since these verdicts rest on the whole heap. */
function inProcess(command, name, ...edits) {
  const source = edits.reduce(edited, readFileSync(path.join(fixtures, 'leaks', 'advice', `${name}.cjs`), 'utf8'));
  const cwd = project({ 'case.cjs': source });
  cli([command, '--output-dir', 'out', 'case.cjs'], { cwd });
  return readCapture([readFileSync(path.join(cwd, 'out', 'memprofile.capture'))]).leaks;
}

function summaryOf({ findings }) {
  return findings.map(({ verdict, kind, cause, site }) => [verdict, kind, cause, site?.line]);
}

test('kept arrays are found in a normal run, and the garbage of a bounded store is not accused', native, () => {
  const kept = inProcess('run', 'js-arrays');
  assert.deepEqual(summaryOf(kept), [['suspect', 'js-heap', 'heap-growth', 5]]);
  assert.match(adviceFor(kept.findings[0]).fix, /bound the array/);
  const bounded = inProcess('run', 'js-arrays', [/kept\.push.*/, '{ $& if (kept.length > 100) kept.shift(); }']);
  assert.deepEqual([bounded.verdict, bounded.findings], ['clean', []]);
});

test('a rise that no collection has tested is not called clean', native, () => {
  const { verdict, findings, notes } = inProcess('run', 'js-arrays', [/3000/, '1500']);
  // A collection may come all the same, and then it shows that the arrays are kept.
  assert.ok(findings.length > 0 || /no collection showed/.test(notes), verdict);
  assert.notEqual(verdict, 'clean');
});

test("a finalizer's backlog is a leak, though a collection clears it", native, async () => {
  const source = sourceOf('advice/finalizer-backlog').replace('[512, 512]', '[64, 64]');
  const leak = [['leak', 'tensor', 'finalizer', 12]];
  const thorough = await runSource(tf, source);
  assert.deepEqual(summaryOf(thorough), leak);
  assert.match(adviceFor(thorough.findings[0]).fix, /dispose\(\) on each tensor after its last use/);
  const mended = await runSource(tf, edited(source, [/await new/, 'frame.tensor.dispose(); $&']));
  assert.equal(mended.verdict, 'clean');

  const twin = sourceOf('advice/finalized-handles');
  assert.equal((await runSource(tf, edited(twin, [/= 100/, '= 50']))).verdict, 'clean');
  const late = await runSource(tf, edited(twin, [/i % 12 === 0/, 'i === 90']), { thorough: false });
  assert.deepEqual(summaryOf(late), [['leak', 'tensor', 'finalizer', 14]]);
});

test('a sweep of WeakRefs is not mended by forced collections', native, async () => {
  const source = `const tf = require(); let handles = [];
    for (let i = 0; i < 60; i++) {
      const tensor = tf.ones([4]);
      handles.push({ tensor, ref: new WeakRef({ tensor }) });
      handles = handles.filter(({ tensor, ref }) => ref.deref() ?? tensor.dispose());
    }`;
  assert.deepEqual(summaryOf(await runSource(tf, source)), [['leak', 'tensor', 'finalizer', 3]]);
});

test("a kernel's scratch buffers get their size and stack, and a table that it keeps is clean", native, async (t) => {
  t.after(() => tf.setBackend('tensorflow'));
  const source = sourceOf('advice/wasm-kernel-scratch').replace('600', '60');
  const run = (text, options) => runSource(tf, text, options).finally(() => tf.unregisterKernel('Energy', 'wasm'));
  for (const thorough of [true, false]) {
    const { findings } = await run(source, { thorough });
    assert.deepEqual(summaryOf({ findings }), [['leak', 'native', 'kernel-scratch', 5]]);
    assert.equal(findings[0].bytes, 60 * 256 * 256 * 4);
    assert.ok(findings[0].stack.some(({ owner, line }) => owner === 'user' && line === 10));
    assert.match(adviceFor(findings[0]).fix, /backend\.disposeData\(info\.dataId\)/);
  }
  const free = [/return (run\('Sqrt.*);/, 'const output = $1; backend.disposeData(squared.dataId); return output;'];
  assert.equal((await run(edited(source, free))).verdict, 'clean');
  const tables = [
    [/const ROUNDS/, 'const tables = []; let calls = 0; $&'],
    [/const squared = (.*);/, 'const squared = (tables[calls++ % 10] ??= $1);'],
  ];
  assert.equal((await run(tables.reduce(edited, source))).verdict, 'clean');
});

test('a wasm heap that grows with no buffer to show for it is a suspect', () => {
  const report = inProcess('run', 'wasm-kernel-scratch', [
    /const squared = .*/,
    'const squared = inputs.x; backend.wasm._malloc(262144);',
  ]);
  assert.deepEqual(summaryOf(report), [['suspect', 'native', 'native-growth', undefined]]);
});

test('SavedModels that are all in use are clean', native, async () => {
  const edits = [
    [/24/, '8'],
    [/let model;/, '$& const all = [];'],
    [
      /for \(let i = 0; i < 5; i\+\+\) (.*)\n {2}}/,
      'all.push(model); } for (let i = 0; i < 5; i++) for (model of all) $1',
    ],
  ];
  assert.equal((await runSource(tf, edits.reduce(edited, sourceOf('advice/saved-releases')))).verdict, 'clean');
});

test("a SavedModel's failing predict gets its line, and the size that malloc shows", native, async () => {
  const failing = [
    [/24/, '1'],
    [
      /for \(let i = 0; i < 5.*/,
      `for (let i = 0; i < 120; i++) tf.tidy(() => { const x = tf.ones([i % 2 ? 65536 : 2 ** 18]).neg();
        try { model.predict(x); } catch {} });`,
    ],
  ];
  const { findings } = inProcess('leaks', 'saved-releases', ...failing);
  assert.deepEqual(summaryOf({ findings }), [['leak', 'native', 'tfjs-saved-model-error', 21]]);
  assert.equal(findings[0].bytes, 60 * MIB);
  // The growth is read from the allocator, by the step that succeeds.
  assert.ok(Math.abs(findings[0].growth.bytes / MIB - 1) < 0.1, `${findings[0].growth.bytes} bytes a step`);
  assert.match(adviceFor(findings[0]).fix, /Check the shape/);
  const checked = [...failing, [/try \{/, 'if (x.size === 65536) $&']];
  assert.equal((await runSource(tf, checked.reduce(edited, sourceOf('advice/saved-releases')))).verdict, 'clean');
});

test("the fix for a dependency's leak works on its sync and its async calls", native, async () => {
  const library = path.join(
    project({
      'app/node_modules/lib/index.js': `exports.now = (tf) => tf.ones([2]).dataSync();
        exports.later = (tf) => new Promise(setImmediate).then(() => tf.zeros([2]).data());`,
    }),
    'app/node_modules/lib/index.js',
  );
  const source = `const tf = require(), lib = require(${JSON.stringify(library)});
    return (async () => { for (let i = 0; i < 20; i++) { lib.now(tf); await lib.later(tf); } })();`;
  const { findings } = await runSource(tf, source);
  assert.equal(findings.length, 2);
  assert.match(adviceFor(findings[0]).fix, /returns no promise in tf\.tidy.*between tf\.engine\(\)\.startScope/);
  const edits = [
    [/lib\.now\(tf\)/, 'tf.tidy(() => $&)'],
    [/await lib\.later\(tf\);/, 'tf.engine().startScope(); $& tf.engine().endScope();'],
  ];
  assert.equal((await runSource(tf, edits.reduce(edited, source))).verdict, 'clean');
});
