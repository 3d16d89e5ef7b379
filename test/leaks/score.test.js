import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { cliPath, fixtures, native, node } from '../support/programs.js';

test('the leak cases score 30 of 30', native, () => {
  const cases = path.join(fixtures, 'leaks');
  const { stdout } = node([path.join(cases, 'score.cjs'), cases, process.execPath, cliPath], { timeout: 900_000 });
  assert.equal(stdout, '30 of 30 right\n');
});
