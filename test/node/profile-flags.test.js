import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scriptOutputDir, takeProfileFlags } from '../../dist/src/node/profile-flags.js';

const CASES = [
  ['a --profile 1 b', true, null, 'a b'],
  ['--profile=1 --profile 0', false, null, ''],
  ['--profile-dir out --x', null, 'out', '--x'],
  ['--profile-dir=a=b --profile=1', true, 'a=b', ''],
  ['--profile-dir --profile 1', true, null, ''],
  ['--profile production --profile=10 --profile', null, null, '--profile production --profile=10 --profile'],
  ['--profiles 1 --profile-directory d', null, null, '--profiles 1 --profile-directory d'],
];

test("only our own flags are taken out of a script's arguments", () => {
  for (const [args, enabled, profileDir, rest] of CASES) {
    const flags = takeProfileFlags(args.split(' '));
    assert.deepEqual({ ...flags, rest: flags.rest.join(' ') }, { enabled, profileDir, rest }, args);
  }
});

test("a script's output folder is found in either spelling", () => {
  assert.equal(scriptOutputDir(['--output_dir', 'a', '--output-dir=b']), 'b');
  assert.equal(scriptOutputDir(['--output_dir', '--epochs', '3']), null);
});
