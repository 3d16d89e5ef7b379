import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseArguments } from '../../dist/src/cli/parse-arguments.js';
import { readPlainArguments } from '../../dist/src/cli/plain-arguments.js';
import run from '../../dist/src/cli/run.js';

const values = fc.constantFrom('out', 'a b', '1e-5', '8GiB', 'true', '"quoted"', 'x=y', '', '-1', '--');
const pairs = fc.array(fc.tuple(fc.constantFrom('--output-dir', '--memory-limit'), values), { maxLength: 3 });
const words = fc.array(fc.constantFrom('train.js', '--', '--output-dir', '--lr', '1e-5', ''), { maxLength: 4 });

test('the arguments that are read without yargs are read as yargs reads them', () => {
  let compared = 0;
  const property = fc.property(pairs, words, (options, rest) => {
    const args = [...options.flat(), ...rest];
    const plain = readPlainArguments(run, args);
    if (!plain) return;
    const [parsed, program] = parseArguments('run', run, args);
    assert.deepEqual(plain[1], program);
    for (const name of Object.keys(run.options)) assert.equal(plain[0][name], parsed[name]);
    compared++;
  });
  fc.assert(property, { seed: 3, numRuns: 600 });
  assert.ok(compared > 100);
});

test('a request for help, and an option that is not known, are left to yargs', () => {
  for (const args of [['--help'], ['-h'], ['help'], ['--outdir', 'x', 'train.js'], []]) {
    assert.equal(readPlainArguments(run, args), null);
  }
});
