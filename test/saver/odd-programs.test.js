import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ODD_PROGRAMS } from './odd-programs.js';
import { assertSame, BACKENDS, tf } from './twice.js';

for (const [backend, options] of BACKENDS) {
  test(`odd programs give the same results, errors and tensors on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    for (const [name, program] of Object.entries(ODD_PROGRAMS)) {
      const { deferred, result } = await assertSame(program, name);
      assert.ok(deferred > 0, `${name} deferred nothing`);
      assert.doesNotMatch(String(result), /^throws/, name);
    }
  });
}
