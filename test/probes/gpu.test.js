// The stand-in card has TensorFlow 2.6. This holds the route to a GPU's allocator against 2.9.1, which users have.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gpuStandIn } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';
import { node } from '../support/programs.js';
import { MIB, onTf29 } from './native-runs.js';

const skip = onTf29.skip || (!existsSync(gpuStandIn) && 'the stand-in for a GPU is not set up');
test("each of TensorFlow 2.9.1's GPU allocators is found and read", { skip }, () => {
  const { stdout, stderr, status } = node([fileURLToPath(new URL('gpu-scene.js', import.meta.url))]);
  assert.equal(status, 0, stderr);
  const { beforeAny, first, second, resetPeak } = JSON.parse(stdout);
  assert.equal(beforeAny, 'other');
  assert.deepEqual(first, {
    inUseBytes: 100 * MIB,
    requestedBytes: 100 * MIB - 4,
    peakBytes: 300 * MIB,
    limitBytes: 600 * MIB,
    poolBytes: 600 * MIB,
    largestFreeBytes: 500 * MIB,
  });
  assert.deepEqual([second.inUseBytes, second.poolBytes, second.limitBytes], [MIB, 2 * MIB, 900 * MIB]);
  assert.equal(resetPeak, 100 * MIB);
});
