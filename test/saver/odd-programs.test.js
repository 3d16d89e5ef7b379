import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ODD_PROGRAMS } from './odd-programs.js';
import { assertAllSame, BACKENDS, tf } from './twice.js';

// The cpu backend takes too long over them.
for (const [backend, options] of BACKENDS.filter(([name]) => name !== 'cpu')) {
  test(`odd programs give the same results, errors and tensors on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    for (const { name, deferred, result } of await assertAllSame(Object.entries(ODD_PROGRAMS))) {
      assert.ok(deferred > 0, `${name} deferred nothing`);
      assert.doesNotMatch(String(result), /^throws/, name);
    }
  });
}
