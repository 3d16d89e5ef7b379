import assert from 'node:assert/strict';
import { cli } from '../support/programs.js';

/** The parsed output of `plan --format json`. */
export function plan(args, cwd) {
  const { status, stdout, stderr } = cli(['plan', '--format', 'json', ...args], { cwd });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

export function assertRefused(args, cwd, message) {
  const { status, stdout, stderr } = cli(['plan', ...args], { cwd });
  assert.deepEqual([status, stdout], [2, ''], stderr);
  assert.match(stderr, message);
  assert.doesNotMatch(stderr, /\n\s+at /);
}
