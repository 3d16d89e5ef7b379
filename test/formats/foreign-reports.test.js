// pytorch_memlab's reports as people excerpt them, and as its later versions print them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { layerView } from '../../dist/src/core/views/by-layer.js';
import { foreignReport, read } from '../support/reports.js';

const MIB = 2 ** 20;
const tensorsOf = (profile) => profile.snapshots[0].devices[0].tensors;
const totalsIn = (text) =>
  read(text).snapshots.map(({ devices }) => devices.map(({ tensorBytes }) => tensorBytes / MIB));
const totals = (mib) => `Total Tensors: ${(mib * MIB) / 4} \tUsed Memory: ${mib}.00M\n`;
const whole = foreignReport([['weight', [1024, 1024], '4.00M']], '4.00M');

test('each total in a page of notes is a snapshot of its own', () => {
  const allocated = 'The allocated memory on cuda:0: 40.00M\n';
  assert.deepEqual(totalsIn(`wide\n${totals(40)}${allocated}loss 0.91\n\npooled\n${totals(200)}`), [[40], [200]]);
  assert.deepEqual(totalsIn(totals(8) + totals(8) + totals(40) + allocated), [[8], [8], [40]]);
  assert.deepEqual(totalsIn(`${totals(8)}${whole}and later ${totals(16)}`), [[8], [4], [16]]);
  assert.deepEqual(totalsIn(`${whole}As you see: ${totals(4)}`), [[4]]);
});

test('rows outside every table are not left out silently', () => {
  const { warnings } = read(`${whole}Later:\na (1024,) 4.00K\nb (1024,) 4.00K\n`);
  assert.deepEqual(warnings, ['2 rows stand outside every table, and are not counted.']);
});

test('rows with no header lose the marks and the prefix before them', () => {
  const lines = ['embed.weight (2048, 256) 2.00M', 'embed.weight.grad (1024, 256) 1.00M', 'Tensor12 (32, 8) 1.00K'];
  const excerpt = (rows, prefixAt) =>
    read(`These worry me:\n\n${rows.map((row, at) => prefixAt(at) + row).join('\n')}`);
  const prefixes = [
    ...['> ', '> > ', '>', '# ', '#', '// ', ' * ', '- ', '+', 'INFO:root:', 'trainer | '].map((mark) => () => mark),
    (at) => `2024-05-01 10:00:${at * 7} [rank ${at}] `,
    (at) => (at === 0 ? '' : 'worker-1: '),
    (at) => (at === 1 ? '> ' : ''),
  ];
  for (const prefixAt of prefixes) {
    assert.deepEqual(
      excerpt(lines, prefixAt),
      excerpt(lines, () => ''),
      prefixAt(1),
    );
  }
  assert.deepEqual(
    tensorsOf(excerpt(lines, () => '> ')).map(({ name, category }) => `${name} ${category}`),
    ['embed.weight parameter', 'embed.weight.grad gradient', 'Tensor12 anonymous'],
  );
  assert.equal(tensorsOf(excerpt(lines.slice(0, 1), () => '# '))[0].name, 'embed.weight');
});

test("an optimizer's named states are its slots, in their weight's layer", () => {
  const labels = {
    'fc.weight': 'parameter other',
    'Adam.fc.weight.exp_avg': 'optimizer slot',
    'Adam.fc.weight.step': 'optimizer scalar',
    'Lion.fc.weight.odd_key': 'optimizer slot',
    'SGD.cut.weight.momentum_buffer': 'optimizer slot',
    'Encoder.norm.weight': 'parameter other',
    Tensor3: 'anonymous other',
    Tensor4: 'anonymous other',
  };
  const rows = Object.keys(labels).map((name) => [name, [32, 32], '4.00K']);
  const profile = read(foreignReport(rows, '32.00K'));
  const found = tensorsOf(profile).map(({ name, category, role }) => [name, `${category} ${role}`]);
  assert.deepEqual([Object.fromEntries(found), profile.warnings], [labels, []]);
  const [{ name, slotBytes }] = layerView(profile, profile.snapshots[0]).layers;
  assert.deepEqual([name, slotBytes], ['fc', 8192]);
});

test('sizes that contradict their shapes get a warning, and stand', () => {
  const warningsOf = (used, ...rows) => read(foreignReport(rows, used)).warnings.join();
  const inflated = [
    ['weight', [1024, 1024], '16.00M'],
    ['Tensor1', [256, 256], '4.00M'],
  ];
  assert.match(
    warningsOf('20.00M', ...inflated),
    /contradict shapes in 2 rows: weight \(1024, 1024\) has 16\.00 MiB, which is 16 bytes an element.*take 4\.50 MiB, not 20\.00 MiB/,
  );
  assert.deepEqual(totalsIn(foreignReport(inflated, '20.00M')), [[20]]);
  assert.match(warningsOf('4.00K', ['mask', [1024, 1024], '4.00K']), /contradict shapes in 1 row.*A view/);
  assert.match(warningsOf('7.00M', ['slice', [1024], '7.00M']), /contradict shapes in 1 row.*A view/);
  assert.equal(warningsOf('16.00M', inflated[0], ['bias(->weight)', [1024], '0.00B']), '');
  assert.equal(warningsOf('7.00M', ['flat', [1024], '7.00M'], ['bias', [1024], '0.00B']), '');
});
