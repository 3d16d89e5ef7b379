// Each kind's advice, applied to a case of that kind, makes the case clean.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { compileFunction } from 'node:vm';
import { adviceFor } from '../../dist/reporters/leaks/advice.js';
import { fixtures, native } from '../support/programs.js';
import { loadTf, requireFixture } from '../support/tracking.js';
import { watch } from './watching.js';

const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');
const more = requireFixture('./leaks/more/leaking.cjs');

/** The cause, its case, what the advice says, and the edits that follow it. */
const FIXES = [
  [
    'dropped-result',
    'predict-loop',
    /inside tf\.tidy/,
    [/model\.predict\(reading\)\.dataSync\(\)/, 'tf.tidy(() => $&)'],
  ],
  [
    'chain-intermediates',
    'frame-preprocess',
    /whole expression in tf\.tidy/,
    [/resized\.div.*\(0\)/, 'tf.tidy(() => $&)'],
  ],
  [
    'async-code',
    'async-scoring',
    /finally/,
    [
      /const \[value\] = .*\n.*\n.*return value;/,
      'try { return (await similarity.data())[0]; } finally { tf.dispose([embedded, similarity, profile]); }',
    ],
  ],
  ['dataset-element', 'manual-batches', /tf\.dispose\(value\)/, [/value\.ys\);/, '$& tf.dispose(value);']],
  ['gradients', 'clipped-gradients', /tf\.dispose\(grads\)/, [/applyGradients\(clipped\);/, '$& tf.dispose(grads);']],
  [
    'open-scope',
    'audio-gate',
    /endScope\(\) in a finally/,
    [/startScope\(\);/, '$& try {'],
    [/(tf\.engine\(\)\.endScope\(\);)\s*(return peak;)/, '$2 } finally { $1 }'],
  ],
  [
    'collection',
    'agent-memory',
    /as it leaves/,
    [/memory\.shift\(\)\.state\.dispose\(\)/, 'tf.dispose(memory.shift())'],
  ],
  [
    'collection',
    'polynomial-fit',
    /store dataSync/,
    [/cost \}\);\n.*/, 'cost: cost.dataSync()[0] }); cost.dispose();'],
  ],
  [
    'growing-tensor',
    'rolling-signal',
    /slice it/,
    [/tf\.concat\(\[rows, /, 'tf.tidy(() => tf.concat([rows.slice(rows.shape[0] - 16), '],
    [/incoming\]\)/, '$&)'],
  ],
  ['model', 'request-handler', /model\.dispose\(\)/, [/return tf\.tidy.*/, 'try { $& } finally { model.dispose(); }']],
  [
    'tfjs-recompile',
    'alternating-loss',
    /model\.optimizer\?\.dispose\(\)/,
    [/model\.compile/, 'model.optimizer?.dispose(); $&'],
  ],
  [
    'tfjs-saved-optimizer',
    'checkpoint-training',
    /startScope\(\) before the save/,
    [/await model\.save.*/, 'tf.engine().startScope(); $& tf.engine().endScope();'],
  ],
  [
    'tfjs-stateful-rnn',
    'stream-forecast',
    /resetStates/,
    [/tf\.dispose\(\[xs, ys\]\);/, '$& if (i % 10 === 9) model.resetStates();'],
  ],
  [
    'tfjs-shared-layer',
    'twin-towers',
    /dispose\(\) on the shared layer/,
    [/ {2}model\.dispose\(\);/, '$& model.layers[2].dispose();'],
  ],
  [
    'tfjs-gradient-error',
    'guarded-steps',
    /variableGrads\(\) and check the loss/,
    [/optimizer\.minimize/, 'const { value: loss, grads } = tf.variableGrads'],
    [/(if \(!Number.*)\n(.*\n.*)/, '$2 $1 optimizer.applyGradients(grads);'],
  ],
  [
    'op-attributes',
    'seeded-sampling',
    /randomUniform/,
    [/8000/, '1500'],
    [
      /tf\.multinomial\(logits, 1, position\)/,
      "tf.tidy(() => logits.softmax().cumsum(1).less(tf.randomUniform([1], 0, 1, 'float32', position)).sum())",
    ],
  ],
  ['long-scope', 'worker-session', /drop the outer scope/, [/20000/, '5200'], [/tf\.engine\(\)\.\w+Scope\(\);/g, '']],
  [
    'symbolic-apply',
    'shape-check',
    /outputShape/,
    [/3000/, '1200'],
    [/const output = .*\n.*/, 'tf.scalar(0).dispose(); return model.outputShape[1];'],
  ],
  [
    'thrown-error',
    'an error thrown past the clean-up',
    /finally/,
    [/(if \(i % 5.*)\n(.*)/, 'try { $1 } finally { $2 }'],
  ],
  [
    'variable',
    'a variable a pass',
    /dispose\(\) on it/,
    [/tf\.variable\(tf\.ones\(\[8\]\)\)(.*Sync\(\))/, '{ const v = tf.variable(tf.ones([8])); v$1; v.dispose(); }'],
  ],
  [
    'optimizer',
    'an optimizer a step',
    /optimizer\.dispose\(\)/,
    [/(tf\.train\.adam\(0\.1\))(.*);/, 'const optimizer = $1; optimizer$2; optimizer.dispose();'],
  ],
  [
    'kept',
    'keep inside a tidy',
    /when it is replaced/,
    [/state = tf\.keep.*;/, 'const old = state; $& old.dispose();'],
  ],
];

function sourceOf(name) {
  if (more[name]) return `return Object.values({ ${more[name]} })[0](require());`;
  return readFileSync(path.join(fixtures, 'leaks', `${name}.cjs`), 'utf8').replace(/^main\(\);/m, 'return main();');
}

function run(source) {
  const program = compileFunction(source, ['require', 'console'], { filename: path.join(fixtures, 'case.cjs') });
  return watch(tf, () => program(() => tf, { log() {} }));
}

function edited(source, [pattern, replacement]) {
  assert.match(source, pattern);
  return source.replace(pattern, replacement);
}

for (const [cause, name, advice, ...edits] of FIXES) {
  test(`${cause}: the fix makes ${name} clean`, native, async () => {
    // A count of iterations is shortened before the first run as well.
    const isCount = ([pattern]) => /^\d+$/.test(pattern.source);
    const source = edits.filter(isCount).reduce(edited, sourceOf(name));
    const before = await run(source);
    assert.deepEqual([...new Set(before.findings.map((finding) => finding.cause))], [cause]);
    assert.match(adviceFor(before.findings[0]).fix, advice);

    const after = await run(edits.filter((edit) => !isCount(edit)).reduce(edited, source));
    assert.deepEqual(after.findings, []);
    assert.equal(after.verdict, 'clean');
    assert.ok(after.grownBy <= Math.min(40, before.grownBy + 1), `TF.js counts ${after.grownBy} more tensors`);
  });
}
