import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderSummary } from '../../dist/reporters/summary.js';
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
