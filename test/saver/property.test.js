import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { programs, runProgram } from './random-programs.js';
import { assertSame, BACKENDS, tf } from './twice.js';

const RUNS = { tensorflow: 70, wasm: 70, cpu: 8 };

for (const [backend, options] of BACKENDS) {
  test(`random programs give the same results, and leave the same tensors, on ${backend}`, options, async () => {
    await tf.setBackend(backend);
    const totals = { deferred: 0, repeatedKernels: 0 };
    const numRuns = RUNS[backend];
    const property = fc.asyncProperty(programs, fc.constantFrom(0, 0.1, 1), async (program, recompute) => {
      const seen = await assertSame(() => runProgram(program), '', { recompute });
      for (const name in totals) totals[name] += seen[name];
    });
    await fc.assert(property, { seed: 15, numRuns, includeErrorInReport: true });
    assert.ok(totals.deferred > 20 * numRuns, `${totals.deferred} kernels were deferred`);
    assert.ok(totals.repeatedKernels > 0 || backend === 'cpu');
  });
}
