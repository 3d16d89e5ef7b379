import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { renderMemprofile } from '../../../dist/reporters/memprofile/memprofile.js';
import { CATEGORIES } from '../../../dist/src/core/categories.js';
import { parseMaxGrowth } from '../../../dist/src/core/diff/budget.js';
import { diffProfiles } from '../../../dist/src/core/diff/compare.js';
import { stableName } from '../../../dist/src/core/diff/names.js';
import { device, foreignReport, profile, read, row, snapshot } from '../../support/reports.js';

const input = (name, from) => ({ name, profile: from });
const peakOf = (rows) => profile([snapshot('peak', rows)]);
const compare = (a, b, options) => diffProfiles(input('a', a), input('b', b), options).comparisons[0];
const changes = ({ rows }) => rows.map(({ change, name, bytes }) => `${change} ${name} ${bytes.after - bytes.before}`);
const growthOf = (rows) => rows.reduce((sum, { bytes }) => sum + bytes.after - bytes.before, 0);

/** The peak of an MLP of `widths`, whose layers count from `first`. */
function mlp(widths, { batch = 32, first = 1, file = '/home/me/app/train.js', line = 10 } = {}) {
  return widths.slice(1).flatMap((units, at) => {
    const layer = `dense_Dense${first + at}`;
    const place = { layer, site: { file, line: line + at } };
    const activation = { ...place, category: 'activation', role: 'saved' };
    return [
      row(`${layer}/kernel`, [widths[at], units], place),
      row(`${layer}/kernel/m`, [widths[at], units], { ...place, category: 'optimizer', role: 'slot' }),
      row(`${layer}/Relu`, [batch, units], { ...activation, op: 'Relu' }),
    ];
  });
}

test('counters leave a name, and what the user chose stays', () => {
  const names = {
    'conv2d_Conv2D12/kernel_1/m': 'conv2d_Conv2D/kernel/m',
    'sequential_2/dense_Dense7/kernel_1.grad': 'sequential/dense_Dense/kernel.grad',
    'model3/forward_lstm_LSTM1/Conv2D': 'model/forward_lstm_LSTM/Conv2D',
    variable_31: 'variable',
    Tensor148: 'Tensor',
    'net.2.fc1.weight_ih_l0': 'net.2.fc1.weight_ih_l0',
  };
  for (const [name, stable] of Object.entries(names)) assert.equal(stableName(name), stable);
});

test('counters, row order, the folder, the file, lines and the device make no difference', () => {
  const moved = mlp([8, 64, 64, 10], { first: 2, file: '/ci/build/main.js', line: 11 }).reverse();
  const after = profile([{ label: 'peak', step: 1, devices: [device(moved, { device: 'gpu:0' })] }]);
  assert.deepEqual(compare(peakOf(mlp([8, 64, 64, 10])), after).rows, []);
});

test('the same tensors split over rows in another way make no difference', () => {
  const at = (line, count) => row('Add', [5], { count, site: { file: 'a.js', line } });
  assert.deepEqual(compare(peakOf([at(1, 3)]), peakOf([at(1, 1), at(2, 2)])).rows, []);
});

test('a larger batch reads as changed activations, even where it equals a width', () => {
  const after = mlp([8, 64, 32, 10], { batch: 64, first: 5, file: '/other/big.js', line: 40 });
  const comparison = compare(peakOf(mlp([8, 64, 32, 10])), peakOf(after));
  assert.deepEqual(changes(comparison), [
    `changed dense_Dense5/Relu ${4 * 32 * 64}`,
    `changed dense_Dense6/Relu ${4 * 32 * 32}`,
    `changed dense_Dense7/Relu ${4 * 32 * 10}`,
  ]);
  assert.deepEqual(comparison.rows[0].was.shape, [32, 64]);
});

test('a layer put in the middle is all that is added, though it renumbers the rest', () => {
  assert.deepEqual(changes(compare(peakOf(mlp([8, 64, 10])), peakOf(mlp([8, 64, 64, 10])))), [
    'added dense_Dense2/kernel 16384',
    'added dense_Dense2/kernel/m 16384',
    'added dense_Dense2/Relu 8192',
  ]);
});

test('a name wins over a shape, and a shape never joins two categories', () => {
  const before = [row('fc1', [10, 20]), row('fc2', [20, 30]), row('fc2.grad', [7], { category: 'gradient' })];
  const after = [row('fc1', [20, 30]), row('fc2', [30, 30]), row('fc2/m', [7], { category: 'optimizer' })];
  assert.deepEqual(changes(compare(peakOf(before), peakOf(after))), [
    'changed fc1 1600',
    'changed fc2 1200',
    'added fc2/m 28',
    'removed fc2.grad -28',
  ]);
  assert.deepEqual(compare(peakOf([row('old', [4, 4])]), peakOf([row('renamed', [4, 4])])).rows, []);
});

test('a leak is one changed row, at its own line', () => {
  const at = (line, count) =>
    row('Fill', [9], { count, category: 'anonymous', site: { file: '/home/me/app/a.js', line } });
  const [leak, ...others] = compare(peakOf([at(3, 2), at(8, 10)]), peakOf([at(8, 2), at(13, 500)])).rows;
  assert.deepEqual([leak.count, leak.site, others], [{ before: 10, after: 500 }, { file: 'a.js', line: 13 }, []]);
});

const foreign = (rows, used, options) => read(foreignReport(rows, used, options));

test('no change within a foreign rounding is reported, in the rows or the totals', () => {
  const sized = (size, allocated) => foreign([['w', [7, 7], size]], size, { allocated });
  const within = compare(sized('32.03M', '40.00M'), sized('32.04M', '40.01M'), { maxGrowth: { bytes: 0 } });
  assert.deepEqual(within.rows, []);
  for (const { before, after } of [within.tensorBytes, within.gapBytes, within.allocatedBytes])
    assert.equal(after, before);
  assert.equal(within.budget.broken, false);
  assert.equal(compare(sized('32.03M'), sized('32.05M')).rows[0].change, 'changed');
  assert.equal(compare(sized('512.00B'), sized('1.00K')).rows[0].change, 'changed');

  const exact = compare(foreign([['fc.bias', [10], '512.00B']], '512.00B'), peakOf([row('dense/bias', [10])]));
  assert.deepEqual([exact.rows, exact.tensorBytes], [[], { before: 40, after: 40 }]);
});

test("a foreign report's numbered rows are matched by shape, whichever axis holds the batch", () => {
  const before = [
    ['Tensor0', [32, 128], '16.00K'],
    ['Tensor1', [10, 32, 8], '10.00K'],
    ['Tensor2', [1], '512.00B'],
  ];
  const after = [
    ['Tensor0', [1], '512.00B'],
    ['Tensor1', [64, 128], '32.00K'],
    ['Tensor2', [10, 64, 8], '20.00K'],
  ];
  assert.deepEqual(changes(compare(foreign(before, '26.50K'), foreign(after, '52.50K'))), [
    'changed Tensor1 16384',
    'changed Tensor2 10240',
  ]);
});

test('bytes that a report does not list are a row of their own', () => {
  const rows = [['w', [256], '1.00K']];
  const elided = foreign(rows, '3.00K', { missingElements: 512 });
  const diff = diffProfiles(input('a', foreign(rows, '1.00K')), input('b', elided));
  assert.deepEqual(changes(diff.comparisons[0]), ['added (not listed) 2048']);
  assert.match(diff.warnings.join(), /^b: .*rows are missing/);
});

test('a report with rows left out has the same total as the whole one', () => {
  const rows = [
    ['w', [1000, 1000], '3.81M'],
    ['b', [1000], '4.00K'],
  ];
  const [whole, elided] = [foreign(rows, '3.82M'), foreign(rows.slice(0, 1), '3.82M', { missingElements: 1000 })];
  for (const { tensorBytes } of [compare(whole, elided), compare(elided, whole)]) {
    assert.deepEqual(tensorBytes, { before: 4_004_352, after: 4_004_352 });
  }
});

test('a view is never taken for the tensor that owns the buffer', () => {
  const saved = (batch, owner) =>
    row('a/Relu', [batch, 2], { category: 'activation', owner, ...(owner && { bytes: 0 }) });
  const comparison = compare(peakOf([saved(4, null), saved(4, 'x')]), peakOf([saved(8, 'x')]));
  assert.deepEqual(changes(comparison), ['removed a/Relu -32']);
});

test('folding makes no noise, and hides no growth', () => {
  const widths = Array.from({ length: 4000 }, (_, at) => at + 1);
  const whole = peakOf(mlp(widths));
  const folded = read(renderMemprofile(whole, ''));
  const foldedElsewhere = read(renderMemprofile(peakOf(mlp(widths, { first: 99_000, line: 50_000 })), ''));
  assert.notEqual(
    folded.snapshots[0].devices[0].tensors.length,
    foldedElsewhere.snapshots[0].devices[0].tensors.length,
  );
  assert.deepEqual(compare(folded, foldedElsewhere).rows, []);
  assert.deepEqual(compare(whole, folded).rows, []);
  const grown = read(renderMemprofile(peakOf([...mlp(widths), row('tiny', [2])]), ''));
  assert.deepEqual(changes(compare(folded, grown)), ['changed (folded) 8']);
});

const anyRows = fc.array(
  fc
    .tuple(
      fc.constantFrom('Tensor1', 'Tensor22', 'dense_Dense1/kernel', 'dense_Dense2/kernel_1', 'Add', 'w', '(folded)'),
      fc.array(fc.constantFrom(1, 2, 8), { maxLength: 3 }),
      fc.record({
        category: fc.constantFrom(...CATEGORIES),
        count: fc.integer({ min: 1, max: 3 }),
        layer: fc.constantFrom(null, 'a_1', 'b'),
        site: fc.option(fc.record({ file: fc.constantFrom('a.js', 'b.js'), line: fc.nat(2) }), { nil: null }),
      }),
      fc.option(fc.constantFrom(0, 4096), { freq: 2, nil: null }),
    )
    .map(([name, shape, fields, bytes]) => row(name, shape, bytes === null ? fields : { ...fields, bytes })),
  { maxLength: 40, size: 'max' },
);

test("a diff's rows add up to its total and to each category, largest first", () => {
  fc.assert(
    fc.property(anyRows, anyRows, anyRows, (shared, gone, come) => {
      const [before, after] = [gone, come].map((own) => [...shared, ...own]);
      const { rows, tensorBytes, categories } = compare(peakOf(before), peakOf(after));
      const sum = (list) => list.reduce((total, { bytes }) => total + bytes, 0);
      assert.deepEqual(tensorBytes, { before: sum(before), after: sum(after) });
      assert.equal(growthOf(rows), sum(come) - sum(gone));
      for (const name of CATEGORIES) {
        const gained = rows.reduce((total, { category, bytes }) => total + (category === name ? bytes.after : 0), 0);
        const lost = rows.reduce(
          (total, each) => total + ((each.was ?? each).category === name ? each.bytes.before : 0),
          0,
        );
        assert.equal(gained - lost, categories[name].after - categories[name].before);
      }
      const sizes = rows.map((each) => Math.abs(growthOf([each])));
      assert.ok(sizes.every((size, at) => at === 0 || size <= sizes[at - 1]));
    }),
    { seed: 3, numRuns: 400 },
  );
});

test('any rows, renumbered, moved and reordered, give an empty diff', () => {
  fc.assert(
    fc.property(anyRows, fc.nat(20), (rows, shift) => {
      const renumbered = (text) => text?.replace(/\d+/g, (digits) => Number(digits) + shift) ?? null;
      const moved = rows.map(({ name, layer, site, ...fields }) => ({
        ...fields,
        name: renumbered(name),
        layer: renumbered(layer),
        site: site && { file: `/elsewhere/${site.file}`, line: site.line + shift },
      }));
      assert.deepEqual(compare(peakOf(rows), peakOf(moved.reverse())).rows, []);
    }),
    { seed: 4, numRuns: 400 },
  );
});

test('the snapshots compared by default are the peak and the last step, or the nearest that both have', () => {
  const withLabels = (...labels) => profile(labels.map((label) => snapshot(label, [])));
  const chosen = (a, b, options) => {
    const before = input('a', a);
    return diffProfiles(before, b ? input('b', b) : before, options).comparisons.map(({ from, to }) => `${from}>${to}`);
  };
  const run = withLabels('initial', 'peak', 'last', 'exit');
  assert.deepEqual(chosen(run, run), ['peak>peak', 'last>last']);
  assert.deepEqual(chosen(run, withLabels('peak', 'exit')), ['peak>peak', 'exit>exit']);
  assert.deepEqual(chosen(run, withLabels('initial')), ['initial>initial']);
  assert.deepEqual(chosen(run, foreign([['w', [1], '512.00B']], '512.00B')), ['peak>1']);
  assert.deepEqual(chosen(run), ['initial>last']);
  assert.deepEqual(chosen(run, null, { from: 'peak' }), ['peak>last']);
  assert.throws(() => chosen(withLabels('peak')), /a holds only one snapshot/);
  assert.throws(() => chosen(run, withLabels('peak'), { from: 'last', to: 'best' }), /b: .*"best".*There are: peak/);
});

test('a run that ended before its first step is pointed out', () => {
  const [trained, died] = [9, 0].map((steps) => profile([snapshot('peak', []), snapshot('exit', [])], { steps }));
  const { warnings } = diffProfiles(input('a', trained), input('b', died));
  assert.deepEqual(warnings, ['b: No step was recorded, though a has 9.']);
});

test('a new cause of the gap grows from 0, and another kind of reading is pointed out', () => {
  const withGap = (allocatedSource, gap) => {
    const allocatedBytes = gap.reduce((sum, { bytes }) => sum + bytes, 0);
    return profile([{ label: 'peak', step: 1, devices: [device([], { allocatedBytes, allocatedSource, gap })] }]);
  };
  const unexplained = { cause: 'unexplained', bytes: 5 };
  const { comparisons, warnings } = diffProfiles(
    input('a', withGap('mallinfo2', [unexplained])),
    input('b', withGap('BFC', [{ cause: 'padding', bytes: 9 }, unexplained])),
  );
  assert.deepEqual(comparisons[0].gapBytes, { before: 5, after: 14 });
  assert.deepEqual(comparisons[0].gap[1], { cause: 'padding', bytes: { before: 0, after: 9 } });
  assert.match(warnings.join(), /from mallinfo2 before and from BFC after/);
});

test('a budget is broken by the first byte past it', () => {
  const broken = (bytes, limit) =>
    compare(peakOf([row('w', [250])]), peakOf([row('w', [250], { bytes })]), { maxGrowth: parseMaxGrowth(limit) })
      .budget.broken;
  assert.deepEqual([broken(1050, '5%'), broken(1051, '5%'), broken(900, '0')], [false, true, false]);
  assert.deepEqual([broken(2024, '1KiB'), broken(2025, '1KiB')], [false, true]);
  for (const limit of ['-5%', 'much', '', '5%%']) assert.throws(() => parseMaxGrowth(limit), /like 5% or 10MiB/);
});

test('gaps from two sources get a warning, and one source that was read earlier gets none', () => {
  const readBy = (allocatedSource) => {
    const devices = [device([row('w', [2])], { allocatedBytes: 8, allocatedSource })];
    return input(allocatedSource, profile([{ label: 'peak', step: null, devices }]));
  };
  assert.deepEqual(diffProfiles(readBy('mallinfo2'), readBy('mallinfo2, read earlier')).warnings, []);
  assert.match(diffProfiles(readBy('mallinfo2'), readBy('RSS')).warnings.join(), /measure different things/);
});
