import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Planner } from '../../dist/src/saver/planner/planner.js';

const MIB = 2 ** 20;

/** Follows a schedule as the runner does, and gives the most bytes that were alive. */
function peakOf({ tasks, bytes, isKept }, { order, frees }) {
  const made = new Set(tasks.flatMap(({ outputs }) => outputs));
  const read = new Set(order.flatMap((task) => tasks[task].inputs));
  const alive = new Set([...bytes.keys()].filter((buffer) => !made.has(buffer) && read.has(buffer)));
  let peak = 0;
  order.forEach((task, step) => {
    for (const input of tasks[task].inputs) assert.ok(alive.has(input), `step ${step} reads a freed buffer`);
    for (const output of tasks[task].outputs) alive.add(output);
    peak = Math.max(
      peak,
      [...alive].reduce((sum, buffer) => sum + bytes[buffer], 0),
    );
    for (const buffer of frees[step]) alive.delete(buffer);
  });
  assert.deepEqual([...alive].sort(), [...bytes.keys()].filter((buffer) => isKept[buffer]).sort());
  return peak;
}

test('any schedule reads only live buffers, ends with just those that are kept, and stays within its work', () => {
  const task = fc.record({
    picks: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
    sizes: fc.array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 2 }),
    cost: fc.integer({ min: 1, max: 50 }),
  });
  const property = fc.property(
    fc.array(task, { minLength: 5, maxLength: 60, size: 'max' }),
    fc.nat(500),
    (list, extra) => {
      const bytes = [MIB, MIB];
      const tasks = list.map(({ picks, sizes, cost }) => ({
        inputs: picks.map((pick) => pick % bytes.length),
        outputs: sizes.map((size) => bytes.push(size * MIB) - 1),
        cost,
      }));
      const problem = {
        tasks,
        bytes,
        isKept: bytes.map((_, buffer) => buffer > 1 && (bytes.length - buffer) % 7 === 1),
      };
      const planner = new Planner();
      const [plain, planned] = [0, extra].map((extraCost) => planner.schedule(problem, extraCost));
      assert.equal(peakOf(problem, planned), planned.peakBytes);
      assert.ok(planned.peakBytes <= peakOf(problem, plain));
      assert.ok(planned.cost <= plain.cost + extra);
      assert.deepEqual(planner.schedule(problem, extra), planned);
    },
  );
  fc.assert(property, { seed: 15, numRuns: 300 });
});

test('a chain of 100 layers comes near the square-root bound for one more forward pass', () => {
  const layers = [...Array(100).keys()];
  const forward = layers.map((at) => ({ inputs: [at], outputs: [at + 1], cost: 1 }));
  const backward = layers.map((at) => ({ inputs: [100 + at, 99 - at], outputs: [101 + at], cost: 2 }));
  const bytes = Array(201).fill(MIB);
  const problem = { tasks: [...forward, ...backward], bytes, isKept: bytes.map((_, buffer) => buffer === 200) };
  assert.equal(new Planner().schedule(problem, 0).peakBytes, 102 * MIB);
  const peak = peakOf(problem, new Planner().schedule(problem, 100));
  assert.ok(peak <= 35 * MIB, `${peak / MIB} buffers, where checkpoints at even distances hold 20`);
});
