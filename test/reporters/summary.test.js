import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderSummary } from '../../dist/reporters/summary/summary.js';
import { plainTable } from '../../dist/reporters/text/columns.js';
import { smallTable } from '../../dist/reporters/text/table.js';
import { MadeUpRun } from '../support/made-up-runs.js';

test('a run with no finished step says whether one had begun', () => {
  const run = new MadeUpRun();
  const summary = () => renderSummary(run.profile());
  run.make('table', 400);
  run.point({ kind: 'sample' });
  assert.match(summary(), /^train\.js: no steps found on the tensorflow backend$/m);
  run.snapshot('initial', null);
  assert.match(summary(), /^train\.js: last seen in its first step on the tensorflow backend$/m);
  run.add({ type: 'end', exitCode: 1, signal: null, error: 'no' });
  assert.match(summary(), /^train\.js: ended in its first step on the tensorflow backend$/m);
});

test("a file's tables are drawn as the terminal's are", () => {
  const rows = [
    ['', 'line', 'at the peak', ''],
    ['parameter', 'a\nb.js:1', '1.00 KiB', '5%'],
    ['权重/kernel', 'é.js:2', '2.00 KiB', '9%'],
    ['all', '', '120.00 MiB', ''],
  ];
  for (const textColumns of [1, 2]) assert.equal(plainTable(rows, textColumns), smallTable(rows, textColumns));
});
