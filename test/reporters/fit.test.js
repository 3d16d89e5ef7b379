import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { renderDiffText } from '../../dist/reporters/diff/text.js';
import { renderMemprofile, renderSnapshotText } from '../../dist/reporters/memprofile/memprofile.js';
import { drawnRows, fitTable } from '../../dist/reporters/text/fit.js';
import { smallTable, terminalTable } from '../../dist/reporters/text/table.js';
import { renderByLayer } from '../../dist/reporters/views/by-layer.js';
import { diffProfiles } from '../../dist/src/core/diff/compare.js';
import { printable } from '../../dist/src/core/printable.js';
import { layerView } from '../../dist/src/core/views/by-layer.js';
import { root } from '../../scripts/shell.mjs';
import { anyText, profile, read, row, snapshot } from '../support/reports.js';

const STEM = `${'StatefulPartitionedCall/'.repeat(3)}sequential/keras_layer/predict`;
const site = { file: '/home/me/app/src/classify.js', line: 3 };

function graphModel(batch) {
  const node = (name, shape, fields) => row(`${STEM}/${name}`, shape, { layer: `${STEM}/${name}`, site, ...fields });
  const activation = { category: 'activation', role: 'temporary' };
  const rows = [1, 2, 3].flatMap((block) => [
    node(`MobilenetV2/expanded_conv_${block}/project/Conv2D_weights`, [1, 1, 96, 24 * block]),
    node(`MobilenetV2/expanded_conv_${block}/project/BatchNorm/FusedBatchNormV3`, [batch, 112, 112, block], activation),
  ]);
  const view = node('hub_input/Reshape', [batch], { bytes: 0, owner: `${STEM}/hub_input/Mul` });
  return profile([snapshot('peak', [...rows, node('hub_input/Mul', [batch]), view, row('zeros', [9])])]);
}

const widest = (text) => Math.max(...text.split('\n').map((line) => stringWidth(line)));
const [small, large] = [graphModel(1), graphModel(8)];
const [peak] = small.snapshots;

test("a graph model's tables fit the terminal, and say their common prefix once", () => {
  const diff = diffProfiles({ name: 'a', profile: small }, { name: 'b', profile: large });
  const holders = peak.devices[0].tensors.map(({ name }) => [
    name,
    '(1, 112, 112, 144)',
    'activation',
    'a.js:3',
    '9 MiB',
  ]);
  const tables = {
    tensors: (width) => renderSnapshotText(small, peak, width),
    layers: (width) => renderByLayer(small, peak, layerView(small, peak), width),
    diff: (width) => renderDiffText(diff, { top: 20, colour: false, width }),
    holders: (width) => terminalTable(width)(holders, 4),
  };
  for (const [name, render] of Object.entries(tables)) {
    for (const width of [80, 100, 132, null]) {
      const text = render(width);
      assert.ok(widest(text) <= (width ?? 120), `${name} at ${width}:\n${text}`);
      assert.equal(text.match(/keras_layer/g).length, 1, text);
      assert.match(text, /expanded_conv_3/);
    }
    assert.ok(render(Infinity).includes(`${STEM}/MobilenetV2/expanded_conv_3/project/BatchNorm/FusedBatchNormV3`));
  }
  assert.match(tables.tensors(100), /^Left out for width: .*Layer, Op\./m);
});

test('a table that fits is left as it is, and so is one of usual names where there is no terminal', () => {
  const rows = [
    ['a/long/enough/prefix/x', '1'],
    ['a/long/enough/prefix/y', '2'],
  ];
  assert.equal(terminalTable(40)(rows), smallTable(rows));
  const usual = profile([snapshot('peak', [row('x'.repeat(60), [3], { layer: 'x'.repeat(55), site })])]);
  const text = (width) => read(renderSnapshotText(usual, usual.snapshots[0], width));
  assert.deepEqual(text(null), text(Infinity));
});

test('every name can be put together again from its lines and the key', () => {
  const step = fc.oneof(fc.constantFrom('encoder_layers', 'x', `${'a'.repeat(50)}😀`, '权重'.repeat(12)), anyText);
  const name = fc.array(step, { minLength: 1, maxLength: 6 }).map((steps) => `net/${steps.join('/')}`);
  const dense = (text) => text.replace(/\s/g, '');
  fc.assert(
    fc.property(fc.array(name, { minLength: 1 }), fc.integer({ min: 40, max: 120 }), (names, width) => {
      const cells = names.map((each) => [each, '1.00 MiB']);
      const table = fitTable(cells, { text: [0] }, width);
      assert.ok(widest([...drawnRows(table, (at) => at > 0), ...table.notes].join('\n')) <= width);
      const key = table.notes
        .join('\n')
        .split(/^\[\d\] =/m)
        .map(dense);
      const whole = (text) => text.replace(/\[(\d)\]/g, (_, number) => whole(key[number]));
      const shown = table.rows.map((lines) => whole(dense(lines.map(([cell]) => cell).join(''))));
      assert.deepEqual(shown, names.map(printable).map(dense));
    }),
    { seed: 19, numRuns: 150 },
  );
});

test('report fits COLUMNS and ranks layers by size, and a file keeps whole names', (t) => {
  const dir = mkdtempSync(path.join(tmpdir(), 'memlab-fit-'));
  t.after(() => rmSync(dir, { recursive: true }));
  writeFileSync(path.join(dir, 'memprofile.txt'), renderMemprofile(small, ''));
  const report = (...args) =>
    spawnSync(process.execPath, [path.join(root, 'dist/src/cli/main.js'), 'report', '.', ...args], {
      cwd: dir,
      env: { ...process.env, COLUMNS: '90' },
      encoding: 'utf8',
    });
  const { stdout } = report('--by', 'layer', '--sort', 'size');
  assert.ok(widest(stdout) <= 90);
  assert.match(stdout, /^Layer .*\n\S*expanded_conv_3/m);
  report('--output', 'whole.txt');
  assert.deepEqual(
    read(readFileSync(path.join(dir, 'whole.txt'))).snapshots[0].devices[0].tensors[0].name,
    peak.devices[0].tensors[0].name,
  );
  assert.match(report('--sort', 'size').stderr, /needs --by layer/);
});
