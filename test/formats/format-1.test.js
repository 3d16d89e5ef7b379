// The sample of format version 1 must open in every later release. Mend the reader, and never the sample.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { selectSnapshot } from '../../dist/src/core/profile.js';
import { MIB } from '../../dist/src/core/units.js';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { cli, fixtures } from '../support/programs.js';

const [capture, text] = ['capture', 'txt'].map((ending) => path.join(fixtures, 'format-1', `memprofile.${ending}`));

// From fixtures/format-1/train.cjs, in float32.
const STEPS = 12;
const WEIGHTS = 4 * (64 * 128 + 128 + 128 * 10 + 10);
const ADAM = 2 * WEIGHTS + 2 * 4;
const BATCH = 4 * 32 * 64;

const deviceAt = (profile, selector) => selectSnapshot(profile, selector).devices[0];

for (const file of [capture, text]) {
  test(`${path.basename(file)} of format version 1 holds the model's figures`, () => {
    const profile = openProfile(file);
    assert.deepEqual([profile.steps, profile.warnings], [STEPS, []]);
    assert.deepEqual(
      profile.snapshots.map(({ label }) => label),
      ['initial', 'forward', 'backward', 'peak', 'last', 'built', 'oom', 'exit'],
    );
    assert.equal(deviceAt(profile, 'built').tensorBytes, WEIGHTS + 2 * 4);

    const { categories, tensors, tensorBytes, allocatedBytes, allocatedSource, gap } = deviceAt(profile, 'last');
    const atRest = { parameter: WEIGHTS, gradient: 0, optimizer: ADAM, activation: 0, anonymous: STEPS * BATCH };
    assert.deepEqual(categories, atRest);
    assert.equal(allocatedSource, 'BFC allocator');
    assert.equal(
      gap.reduce((sum, { bytes }) => sum + bytes, tensorBytes),
      allocatedBytes,
    );

    const gradient = deviceAt(profile, 'backward').tensors.find(({ name }) => name === 'hidden/kernel.grad');
    assert.deepEqual([gradient.shape, gradient.bytes, gradient.role], [[64, 128], 4 * 64 * 128, 'weight']);
    const [batches] = tensors;
    assert.deepEqual([batches.count, batches.site], [STEPS, { file: '/tmp/sample/train.cjs', line: 12 }]);

    const { cause, requestedBytes, limitBytes, site } = profile.outOfMemory;
    assert.deepEqual([cause, requestedBytes, limitBytes, site.line], ['too-large', 4 * 32768 * 1024, 64 * MIB, 17]);
  });
}

test('the capture of format version 1 gives each step, and the leak', () => {
  const profile = openProfile(capture, { wanted: ['step:5'] });
  assert.equal(deviceAt(profile, 'step:5').tensorBytes, WEIGHTS + ADAM + 5 * BATCH);

  const { status, stdout } = cli(['leaks', capture, '--format', 'json']);
  const findings = JSON.parse(stdout).findings.map(({ verdict, site, bytes, growth }) => [
    verdict,
    site.line,
    bytes,
    growth.bytes,
  ]);
  assert.deepEqual([status, findings], [1, [['leak', 12, STEPS * BATCH, BATCH]]]);
});
