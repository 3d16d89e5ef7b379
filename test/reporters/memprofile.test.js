import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { renderMemprofile, renderSnapshotText } from '../../dist/reporters/memprofile/memprofile.js';
import { CATEGORIES, noBytes } from '../../dist/src/core/categories.js';
import { anyProfile, anyText, device, foreignReport, profile, read, row, snapshot } from '../support/reports.js';

const MIB = 1024 ** 2;
const factsOf = ({ steps, snapshots, warnings, outOfMemory }) => ({ steps, snapshots, warnings, outOfMemory });
const totalsOf = ({ tensorBytes, elements, categories }) => ({ tensorBytes, elements, categories });

test('reading a written report gives the same rows and facts, whatever the summary and the names hold', () => {
  const anySummary = fc.array(anyText).map((lines) => lines.join('\n'));
  fc.assert(
    fc.property(anyProfile, anySummary, (written, summary) => {
      assert.deepEqual(factsOf(read(renderMemprofile(written, summary))), factsOf(written));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a summary that holds a whole report is still only a summary', () => {
  const inner = renderMemprofile(profile([snapshot('inner', [row('a', [1])])], { steps: 7 }), '');
  const outer = profile([snapshot('peak', [row('b', [2])])], { steps: 2 });
  assert.deepEqual(factsOf(read(renderMemprofile(outer, inner))), factsOf(outer));
});

test("the lines that pytorch_memlab's users grep for keep their form", () => {
  const weight = row('dense/kernel', [32000, 6000], { site: { file: '/home/me/app/train.js', line: 12 } });
  const view = row('Reshape', [6], {
    category: 'activation',
    role: 'saved',
    bytes: 0,
    owner: 'dense/kernel',
    count: 2,
  });
  const gap = [{ cause: 'padding', bytes: 1024 }];
  const devices = [
    device([weight, view], { device: 'gpu:0', allocatedBytes: 768_001_024, allocatedSource: 'BFC', gap }),
  ];
  const text = renderMemprofile(profile([{ label: 'peak', step: 3, devices }]), 'The summary');

  assert.match(text, /^tfjs-memlab memprofile, format version 1\n\nThe summary\n/);
  assert.match(text, /^=+ peak \(step 3\) =+\nElement type +Size +Used MEM .*\n-{79}\nStorage on gpu:0$/m);
  assert.match(
    text,
    /^dense\/kernel +\(32000, 6000\) +732\.42M +x1 +parameter +trainable +768000000 .* train\.js:12 /m,
  );
  assert.match(text, /^Reshape\(->dense\/kernel\) +\(6,\) +0\.00B +x2 +activation /m);
  assert.match(
    text,
    /^Total Tensors: 192000012 \tUsed Memory: 732\.42M\nThe allocated memory on gpu:0: 732\.42M\nGap: padding +1\.00K/m,
  );
});

test('a huge run stays under 1 MiB, says what it folded, and keeps its totals exact', () => {
  const rows = Array.from({ length: 8000 }, (_, at) =>
    row(`重み_${at}/kernel`, [at + 1, 3], { category: CATEGORIES[at % 5], layer: `layer ${at}` }),
  );
  const devices = [device(rows), device(rows.slice(0, 5), { device: 'gpu:0' })];
  const labels = ['initial', 'peak', 'last', ...Array.from({ length: 20 }, (_, at) => `epoch ${at}`)];
  const timeline = Array.from({ length: 2048 }, (_, at) => {
    const peak = { ...noBytes(), activation: at === 1234 ? 9 * MIB : 1 };
    const point = { kind: 'train', timeMs: at, reading: {}, forward: null, backward: null, covers: 4 };
    return { ...point, step: 4 * (at + 1), peak, rest: noBytes(), tensorCount: 1 };
  });
  const warnings = Array.from({ length: 500 }, (_, at) => `${at}`.repeat(900));
  const snapshots = labels.map((label) => ({ label, step: null, devices }));
  const text = renderMemprofile(profile(snapshots, { timeline, warnings }), 'é and more\n'.repeat(50_000));

  assert.ok(Buffer.byteLength(text) < MIB && Buffer.byteLength(text) > 0.9 * MIB, `${Buffer.byteLength(text)} bytes`);
  assert.match(text, /^The [\d,]+ smallest rows became the \(folded\) rows/m);
  assert.match(text, /^8,192 rows are folded into \d+/m);
  assert.match(text, /^ *4940 +train .* 9\.00M/m);
  assert.match(text, /^ *8192 +train /m);
  const back = read(text);
  for (const { devices: readBack } of back.snapshots) {
    assert.deepEqual(readBack.map(totalsOf), devices.map(totalsOf));
    assert.deepEqual(readBack[1], devices[1]);
    assert.equal(readBack[0].tensors[0].name, '重み_7999/kernel');
  }
  const [initial, peak] = back.snapshots.map((each) => each.devices[0].tensors.length);
  assert.ok(peak > 5 * initial, `${peak} rows at the peak, and ${initial} at first`);
  assert.ok(!back.warnings.some((warning) => warning.includes('missing')));
});

test('a name or a label too long for the file does not break its limit', () => {
  const long = 'n'.repeat(2 * MIB);
  const text = renderMemprofile(
    profile([snapshot(long, [row(long, [9]), row('small', [1])])], { warnings: [long] }),
    long,
  );
  assert.ok(text.length < MIB);
  assert.equal(read(text).snapshots[0].devices[0].tensorBytes, 40);
});

test('one printed snapshot reads back, with every row', () => {
  const rows = Array.from({ length: 20_000 }, (_, at) => row(`weight${at}`, [at + 1]));
  const written = profile([snapshot('step:7', rows)]);
  const back = read(renderSnapshotText(written, written.snapshots[0]));
  assert.equal(back.source, 'memprofile.txt');
  assert.deepEqual(back.snapshots, written.snapshots);
});

test('a foreign snapshot is printed with its guesses marked, and reads back with them', () => {
  const rows = [
    ['fc.weight', [1000, 999], '3.81M'],
    ['Tensor0', [5], '1.30M'],
  ];
  const foreign = read(foreignReport(rows, '5.11M', { allocated: '6.00M' }));
  const text = renderSnapshotText(foreign, foreign.snapshots[0]);
  assert.match(text, /^fc\.weight +\(1000, 999\) +3\.81M +x1 +~parameter +other +~3996160 /m);
  assert.deepEqual(read(text), foreign);
});
