// Each kind's advice, applied to a case of that kind, makes the case clean.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { adviceFor } from '../../dist/reporters/leaks/advice.js';
import { native } from '../support/programs.js';
import { loadTf } from '../support/tracking.js';
import { edited, runSource, sourceOf } from './sources.js';

const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');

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
    /dispose\(\) on it once the last await/,
    [/const \[value\] = .*/, '$& tf.dispose([embedded, similarity, profile]);'],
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
  ['dropped-result', 'a dozen passes of one op', /call dispose\(\) on it/, [/tf\.zeros\(\[4\]\)/, '$&.dispose()']],
  [
    'replaced',
    'advice/carried-result',
    /const old = state/,
    [/state = model.*/, 'const old = state; $& old.dispose();'],
  ],
  [
    'replaced',
    'a state that is replaced by a chain',
    /const old = state.*On the same line.*whole expression in tf\.tidy/,
    [/state = (state\.mul.*\(1\));/, 'const old = state; state = tf.tidy(() => $1); old.dispose();'],
  ],
  [
    'unused-output',
    'advice/graph-outputs',
    /whole result in a variable, and pass that to tf\.dispose/,
    [/const \[places\] = (.*);/, 'const outputs = $1; const [places] = outputs;'],
    [/\[x, places\]/, '[x, outputs]'],
  ],
  ['unused-output', 'advice/first-crop-only', /whole result/, [/crops\[0\]\.dispose\(\)/, 'tf.dispose(crops)']],
  [
    'partial-clean-up',
    'crops that are made one by one, of which the first is disposed',
    /whole of it to tf\.dispose/,
    [/crops\[0\]\.dispose\(\)/, 'tf.dispose(crops)'],
  ],
  [
    'partial-clean-up',
    'a wave of requests, of which some fail',
    /every path through a request/,
    [/(if \(i === 2.*)\n(.*)/, '$2 $1'],
  ],
  ['collection', 'a queue that is shifted and never read', /what shift\(\) or pop/, [/shift\(\)/, '$&.dispose()']],
  [
    'collection',
    'a table whose entries are overwritten, and disposed only when they expire',
    /deleted or overwritten/,
    [/table\.set/, 'table.get(i % 7)?.dispose(); $&'],
  ],
  [
    'async-code',
    'the input of an async model, made in its arguments',
    /in a variable, and call dispose/,
    [/tf\.dispose\(await (.*)x\.neg\(\)(.*);/, 'const input = x.neg(); tf.dispose(await $1input$2; input.dispose();'],
  ],
  ['tfjs-prefetch', 'advice/prefetch', /take\(n\) ahead of prefetch/, [/\.prefetch/, '.take(4)$&']],
  ['tfjs-prefetch', 'advice/prefetch', /drop the prefetch/, [/\.prefetch\(8\)/, '']],
  ['tfjs-prefetch', 'a shuffle buffer that is left at a break', /or shuffle/, [/\.shuffle/, '.take(3)$&']],
  [
    'tfjs-graph-error',
    'an async graph that fails on some inputs',
    /Check the shape/,
    [/await model\.exec/, 'if (y.size === x.size) $&'],
  ],
  ['optimizer', 'advice/few-folds', /optimizer\.dispose\(\)/, [/m\.dispose\(\);/, 'm.optimizer.dispose(); $&']],
  [
    'saved-model',
    'advice/saved-releases',
    /dispose\(\) on the old model/,
    [/24/, '8'],
    [/model = await/, 'model?.dispose(); $&'],
  ],
];

for (const [cause, name, advice, ...edits] of FIXES) {
  test(`${cause}: the fix makes ${name} clean`, native, async () => {
    // A count of iterations is shortened before the first run as well.
    const isCount = ([pattern]) => /^\d+$/.test(pattern.source);
    const source = edits.filter(isCount).reduce(edited, sourceOf(name));
    const before = await runSource(tf, source);
    assert.deepEqual([...new Set(before.findings.map((finding) => finding.cause))], [cause]);
    assert.match(adviceFor(before.findings[0]).fix, advice);

    const after = await runSource(tf, edits.filter((edit) => !isCount(edit)).reduce(edited, source));
    assert.deepEqual(after.findings, []);
    assert.equal(after.verdict, 'clean');
    assert.ok(after.grownBy <= Math.min(40, before.grownBy + 1), `TF.js counts ${after.grownBy} more tensors`);
  });
}

test(
  'no fix names a tidy or a finally that would not work, and the rows name the call that was made',
  native,
  async () => {
    const expected = {
      'carried-result': [6, 'predict'],
      'graph-outputs': [15, 'executeAsync'],
      'first-crop-only': [5, 'slice'],
      prefetch: [5, 'zeros'],
    };
    for (const [name, [line, op]] of Object.entries(expected)) {
      for (const thorough of [true, false]) {
        const { findings } = await runSource(tf, sourceOf(`advice/${name}`), { thorough });
        assert.deepEqual(
          findings.map(({ verdict, site, rows }) => [name, verdict, site.line, rows[0].op]),
          [[name, 'leak', line, op]],
        );
        assert.doesNotMatch(adviceFor(findings[0]).fix, /tidy|finally/, name);
      }
    }
  },
);
