import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatBytes, formatCount, formatMemlabSize, parseSize } from '../../dist/src/core/units.js';

test('sizes print as people and pytorch_memlab write them', () => {
  assert.deepEqual([0, 512, 768_000_000, -1536, null].map(formatBytes), [
    '0 B',
    '512 B',
    '732.42 MiB',
    '-1.50 KiB',
    'not measured',
  ]);
  assert.deepEqual([512, 768_000_000].map(formatMemlabSize), ['512.00B', '732.42M']);
  assert.deepEqual([formatCount(1, 'step'), formatCount(1_234_567, 'step')], ['1 step', '1,234,567 steps']);
});

test('sizes are read in powers of 1024, and anything else is refused', () => {
  assert.deepEqual(['8GiB', '8 gb', '1.5M', '100', '.5KiB'].map(parseSize), [2 ** 33, 2 ** 33, 1_572_864, 100, 512]);
  assert.deepEqual(['8Gi', '512Mi', '1.5Ki'].map(parseSize), [2 ** 33, 2 ** 29, 1536]);
  for (const text of ['8i', '', 'GiB', '-1MiB', '8 gigs', '1,5G'])
    assert.throws(() => parseSize(text), /is not a size/);
});
