import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { renderMemprofile } from '../../dist/reporters/memprofile/memprofile.js';
import { totalOf } from '../../dist/src/core/categories.js';
import { InputError } from '../../dist/src/core/input-error.js';
import { MAX_MEMPROFILE_BYTES } from '../../dist/src/formats/memprofile-reader.js';
import { anyText, foreignReport, profile, read, row, snapshot } from '../support/reports.js';

const LONG_NAME = 'encoder.layers.11.self_attention.query_projection.weight';
const ROWS = [
  [LONG_NAME, [100, 100, 100, 10, 1], '38.15M'],
  ['0.bias', [1000], '4.00K'],
  ['heads.my head.bias(->0.bias)', [10], '0.00B'],
  ['Tensor7', [64, 300], '75.00K'],
];
const foreign = `==== after step ====\n${foreignReport(ROWS, '38.22M', { allocated: '40.00M' })}`;
const site = { file: '/home/me/app/my src/train.js', line: 3 };
const ours = renderMemprofile(
  profile(
    [snapshot('peak', [row('dense/kernel', [3, 4], { site }), row('a  "view"', [4], { bytes: 0, owner: 'b c' })])],
    {
      steps: 5,
      warnings: ['Mind  this.'],
    },
  ),
  'Peak CPU memory used: 1.00MB',
);

const eachLine = (change) => (text) => text.split('\n').map(change).join('\n');
const utf16 = (text) => Buffer.from(text, 'utf16le');
const SAVINGS = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'CRLF made twice': (text) => text.replaceAll('\n', '\r\r\n'),
  'CR alone': (text) => text.replaceAll('\n', '\r'),
  'a BOM': (text) => `\ufeff${text}`,
  'UTF-16 from PowerShell': (text) => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'big-endian UTF-16': (text) => utf16(`\ufeff${text}`).swap16(),
  'UTF-16 with no mark': utf16,
  'a Windows code page': (text) => Buffer.from(text.replaceAll(' ', '\u00a0'), 'latin1'),
  'colour codes': (text) => text.replace(/\S+/g, '\x1b[1;32m$&\x1b[0m\x1b[K'),
  'a quote': eachLine((line) => `> > ${line}`),
  'comment marks with no space': eachLine((line) => `#${line}`),
  'a timed log': eachLine((line, at) => `2024-05-01 10:00:${at},${at * 77} (main) INFO [rank ${at % 2}] ${line}`),
  'a log whose prefix touches the line': eachLine((line, at) => `10:${at} INFO:root:${line}`),
  'a log that marks only the first line': (text) => `INFO:root:${text}`,
  'blank lines': (text) => text.replaceAll('\n', '\n\n \n'),
  'collapsed spaces': (text) => text.replace(/[ \t]+/g, ' '),
  tabs: (text) => text.replace(/ {2,}/g, '\t'),
  'odd spaces': eachLine((line) => `\u200b\u3000${line.replaceAll(' ', '\u00a0')}\u2009 `),
  'text around it': (text) =>
    `=== Notes ===\nIt holds x (3, 4) 1.00M\nStorage on disk\n${text}\nSo y (5,) 2.00K\nThanks!`,
  'a code fence': (text) => `\`\`\`${text.trim()}\`\`\``,
  'a notebook': (text) => JSON.stringify({ cells: [{ outputs: [{ text: text.split(/(?<=\n)/) }] }] }, null, 1),
};

describe('a report reads the same when it is saved with', () => {
  for (const [name, save] of Object.entries(SAVINGS)) {
    test(name, () => {
      assert.deepEqual(read(save(foreign)), read(foreign));
      assert.deepEqual(read(save(ours)), read(ours));
    });
  }
});

test('a foreign report gives its names, owners, sizes and gap', () => {
  assert.ok(foreign.includes(`${LONG_NAME}(100`));
  const { source, warnings, snapshots } = read(foreign);
  assert.deepEqual([source, warnings, snapshots[0].label], ['pytorch_memlab', [], 'after step']);
  const [{ tensors, tensorBytes, allocatedBytes, gap }] = snapshots[0].devices;
  assert.deepEqual(
    tensors.map(({ name, owner, bytes }) => [name, owner, bytes]),
    [
      [LONG_NAME, null, 40_000_000],
      ['Tensor7', null, 76_800],
      ['0.bias', null, 4096],
      ['heads.my head.bias', '0.bias', 0],
    ],
  );
  assert.deepEqual([tensorBytes, allocatedBytes], [40_080_896, 40 * 2 ** 20]);
  assert.deepEqual(gap, [{ cause: 'unexplained', bytes: allocatedBytes - tensorBytes }]);
});

test('a remark beside a foreign row does not hide it', () => {
  assert.deepEqual(read(foreign.replace('75.00K', '$&  <-- the batch (64,) # why?')), read(foreign));
});

test('sizes that print alike leave no gap', () => {
  const [device] = read(foreignReport(ROWS, '38.22M', { allocated: '38.22M' })).snapshots[0].devices;
  assert.deepEqual(device.gap, [{ cause: 'unexplained', bytes: 0 }]);
});

test('snapshots are told apart by a title, a header or a device that comes again', () => {
  const headless = (on) => foreignReport(ROWS, '38.22M', { on }).replace(/^.*\n/, '');
  const warned = foreign.replace('\n', '\nlib.py:1: UserWarning: deprecated\n  warnings.warn(\n');
  const text = [headless('cpu'), headless('cuda:0'), headless('cpu'), foreign, warned].join('');
  assert.deepEqual(
    read(text).snapshots.map(({ label, devices }) => `${label}: ${devices.map(({ device }) => device)}`),
    ['1: cpu,cuda:0', '2: cpu', 'after step: cuda:0', 'after step #2: cuda:0'],
  );
});

test('missing rows are noticed, and the stated total stands', () => {
  const fromTheMiddle = read(foreign.slice(foreign.indexOf('0.bias')));
  assert.match(fromTheMiddle.warnings.join(), /rows are missing: .* 10,000,000 more elements, about 38\.1\d MiB/);
  const [{ device, tensorBytes, elements }] = fromTheMiddle.snapshots[0].devices;
  assert.deepEqual([device, tensorBytes, elements], ['cuda:0', Math.round(38.22 * 2 ** 20), 10_020_210]);

  const edited = read(ours.replace(/^dense\/kernel.*\n/m, ''));
  assert.match(edited.warnings.at(-1), /^Snapshot peak on cpu: rows are missing: .* 12 more elements, about 48 B\.$/);
  assert.equal(edited.snapshots[0].devices[0].categories.parameter, 48);
});

test('a report that is cut short or does not add up says so', () => {
  assert.match(read(foreign.slice(0, foreign.indexOf('Tensor7'))).warnings.join(), /no "Total Tensors" line/);
  assert.match(read(ours.slice(0, ours.indexOf('Recorded warning'))).warnings.join(), /cut short/);
  assert.match(read(foreign.replace('38.22M', '50.00M')).warnings.join(), /add up to 38\.22 MiB, but .* 50\.00 MiB/);
  assert.match(read(foreign.replace(/^0\.bias.*\n/m, '$&$&')).warnings.join(), /1,000 more elements than/);
});

describe('foreign rows are labelled', () => {
  const labelled = (rows) => {
    const { tensors } = read(
      foreignReport(
        rows.map((each) => [...each, '512.00B']),
        '1.00K',
      ),
    ).snapshots[0].devices[0];
    assert.ok(tensors.every(({ inferred }) => inferred));
    return Object.fromEntries(tensors.map(({ name, category }) => [name, category]));
  };
  const model = [
    ['w', [3, 4]],
    ['w.grad', [3, 4]],
    ['Parameter0', [4]],
  ];
  const modelLabels = { w: 'parameter', 'w.grad': 'gradient', Parameter0: 'parameter' };

  test('as slots, up to the number that each weight has', () => {
    const slots = [50, 51, 52, 53].map((at) => [`Tensor${at}`, at % 2 ? [4] : [3, 4]]);
    assert.deepEqual(labelled([...model, ['Tensor1', [4]], ...slots, ['Tensor60', [9]]]), {
      ...modelLabels,
      ...Object.fromEntries(slots.map(([name]) => [name, 'optimizer'])),
      Tensor1: 'anonymous',
      Tensor60: 'anonymous',
    });
  });

  test("as anonymous, where one batch has a weight's shape by chance", () => {
    assert.deepEqual(labelled([...model, ['Tensor1', [3, 4]]]), { ...modelLabels, Tensor1: 'anonymous' });
  });
});

test('what is not a report is refused with its cause', () => {
  const refusals = [
    ['', /empty/],
    ['\ufeff \r\n', /empty/],
    ['{"formatVersion": 1}', /JSON/],
    ['Dear all,\nthe run died.\n', /not a memprofile\.txt or a pytorch_memlab report/],
    [Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0, 0xff]), /not a memprofile\.txt/],
    ['Line # Max usage Peak usage diff max diff peak Line Contents\n', /line profiler/],
    [`\n\n${ours.replace('version 1', 'version 2')}`, /^line 3: .*format version 2.*reads version 1/],
    [ours.slice(0, 60), /begins on line 1 ends before its first snapshot/],
    [new Uint8Array(MAX_MEMPROFILE_BYTES + 1), /limit of 64\.00 MiB/],
    ['a\n'.repeat(1_000_001), /limit of 1,000,000 lines/],
  ];
  for (const [input, message] of refusals) assert.throws(() => read(input), { name: 'InputError', message });
});

function assertSoundOrRefused(input) {
  let snapshots = [];
  try {
    ({ snapshots } = read(input));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  for (const { tensorBytes, categories, allocatedBytes, gap } of snapshots.flatMap(({ devices }) => devices)) {
    assert.ok(Number.isInteger(tensorBytes) && tensorBytes >= 0);
    assert.equal(totalOf(categories), tensorBytes);
    assert.equal(
      gap.reduce((sum, { bytes }) => sum + bytes, tensorBytes),
      allocatedBytes ?? tensorBytes,
    );
  }
}

test('damaged input gives figures that add up, or a refusal', () => {
  const insertion = fc.oneof(
    anyText.map((text) => Buffer.from(text)),
    fc.uint8Array(),
    fc.nat().map((digits) => Buffer.from(String(digits))),
  );
  const damages = fc.array(fc.tuple(fc.nat(), fc.nat(120), insertion), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(fc.constantFrom(foreign, ours), damages, (text, edits) => {
      const damaged = edits.reduce((bytes, [place, cut, inserted]) => {
        const at = place % (bytes.length + 1);
        return Buffer.concat([bytes.subarray(0, at), inserted, bytes.subarray(at + cut)]);
      }, Buffer.from(text));
      assertSoundOrRefused(damaged);
    }),
    { seed: 2, numRuns: 3000 },
  );
  for (let length = 0; length < ours.length; length++) assertSoundOrRefused(ours.slice(0, length));
});

// Work that grew with the square of a line's length would take these many minutes.
test('long runs of one token do not hang the reader', () => {
  const tokens = ['(', '(1, ', '=', '= ', '-', '"', '\x1b[', '\x1b]', '\r', '`', '1', '_1', 'a/', '(->', 'Gap: ', ' '];
  const phrases = ['Storage on ', 'The allocated memory on ', '(1,) 4.00B x1 parameter trainable 4 "', 'Gap: "a '];
  for (const token of [...tokens, ...phrases]) {
    const run = token.repeat(400_000 / token.length);
    assertSoundOrRefused(
      `${run}Storage on cpu\n${run}a (1,) 4.00B\n${run}x\n${run}Total Tensors: 1 Used Memory: 4.00B`,
    );
    assertSoundOrRefused(`{"cells"\n${run}`);
  }
});
