import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderDiffMarkdown } from '../../dist/reporters/diff/markdown.js';
import { renderDiffText } from '../../dist/reporters/diff/text.js';
import { diffProfiles } from '../../dist/src/core/diff/compare.js';
import { device, profile, row } from '../support/reports.js';

function diffOf(before, after, options) {
  const [a, b] = [before, after].map((rows, at) => {
    const gap = [
      { cause: 'padding', bytes: 100 * (at + 1) },
      { cause: 'unexplained', bytes: 7 },
    ];
    const listed = device(rows);
    const devices = [{ ...listed, allocatedBytes: listed.tensorBytes + gap[0].bytes + 7, gap }];
    return { name: `${'ab'[at]}.txt`, profile: profile([{ label: 'peak', step: 2, devices }]) };
  });
  return diffProfiles(a, b, options);
}

const site = { file: '/home/me/app/train.js', line: 9 };
const relu = (batch) => row('dense/Relu', [batch, 256], { category: 'activation', site });
const plain = { top: 20, colour: false };

test('the text opens with the answer, then the totals, then the rows', () => {
  const diff = diffOf([relu(32), row('old', [2])], [relu(64), row('mask', [8], { dtype: 'bool', bytes: 8 })], {
    maxGrowth: { percent: 50 },
  });
  assert.equal(
    renderDiffText(diff, plain),
    `a.txt → b.txt
peak (step 2): the tensors grew by 32.00 KiB (100.0%, 32,768 bytes). Over budget: 16.00 KiB more than the allowed growth of 16.00 KiB.

peak (step 2)     Before      After      Change
Tensors        32.01 KiB  64.01 KiB  +32.00 KiB
  parameter          8 B        8 B           0
  gradient           0 B        0 B           0
  optimizer          0 B        0 B           0
  activation   32.00 KiB  64.00 KiB  +32.00 KiB
  anonymous          0 B        0 B           0
Gap                107 B      207 B      +100 B
  padding          100 B      200 B      +100 B
Allocated      32.11 KiB  64.21 KiB  +32.10 KiB

1 row added, 1 row removed, 1 row changed, largest change first:
    Change           Name        Category    Shape                  Count     Before      After  Line
+32.00 KiB  changed  dense/Relu  activation  (32, 256) → (64, 256)      1  32.00 KiB  64.00 KiB  train.js:9
      -8 B  removed  old         parameter   (2,)                       1        8 B
      +8 B  added    mask        parameter   (8,) bool                  1                   8 B
`,
  );
});

test('rows past --top are summed, and numbered rows that are alike show as one', () => {
  const variables = Array.from({ length: 300 }, (_, at) => row(`variable_${at}`, [1]));
  const text = renderDiffText(diffOf([], [...variables, row('a', [9]), row('b', [2]), row('c', [3])]), {
    ...plain,
    top: 2,
  });
  assert.match(text, /^\+1\.17 KiB +added +variable_0 and 299 like it +parameter +\(1,\) +300 /m);
  assert.match(text, /^… and 2 smaller changes, \+20 B in all/m);
});

test('colour marks growth and shrinking, and a name cannot bring its own', () => {
  const diff = diffOf([row('gone', [1, 1])], [row('\x1b[2Jnew\n', [9])]);
  assert.ok(!renderDiffText(diff, plain).includes('\x1b'));
  const coloured = renderDiffText(diff, { ...plain, colour: true });
  assert.ok(coloured.includes('\x1b[31m +36 B\x1b[39m  added    \\u001b[2Jnew\\u000a'));
  assert.ok(coloured.includes('\x1b[32m  -4 B\x1b[39m  removed'));
});

test("Markdown keeps users' text as text, and its tables whole", () => {
  const hostile = '<img src=x>|[a](http://b)`@team\n# c';
  const markdown = renderDiffMarkdown(diffOf([relu(32)], [relu(64), row(hostile, [1])]), 20);
  assert.match(markdown, /^- peak \(step 2\): the tensors grew by 32\.00 KiB/m);
  assert.match(markdown, /^\| \+32\.00 KiB \| changed \| `dense\/Relu` \| .* \| `train\.js:9` \|$/m);
  const line = markdown.split('\n').find((each) => each.includes('img'));
  assert.equal(line.split(/(?<!\\)\|/).length, 11);
  assert.doesNotMatch(line, /<img|(?<!\\)[[`]|@team|:\/\//);
});
