import assert from 'node:assert/strict';
import { test } from 'node:test';
import { explainGap } from '../../dist/src/core/gap.js';
import { PacedReading } from '../../dist/src/probes/paced-reading.js';
import { poolReader } from '../../dist/src/probes/pool-reader.js';

const MIB = 2 ** 20;

/** A clock that moves only when told to. */
function stillClock(context) {
  const clock = { ms: 0 };
  context.mock.method(performance, 'now', () => clock.ms);
  return clock;
}

test('a slow reading takes a small share of a long run, and every carried value is marked and near', (context) => {
  const clock = stillClock(context);
  let level = 0;
  let reads = 0;
  const read = () => {
    clock.ms += 1;
    return { level, number: ++reads };
  };
  const paced = new PacedReading(read, { usual: 0.01, pressed: 0.2 });
  for (let turn = 0; turn < 9000; turn++) {
    clock.ms += 2;
    level = [100, 20, 10][turn % 3] * MIB + turn;
    const before = reads;
    const { value, carried } = paced.at('cheap', level);
    assert.equal(carried, reads === before);
    assert.ok(Math.abs(value.level - level) < 0.01 * level);
  }
  assert.ok(reads > 15 && reads < 0.0025 * clock.ms, `${reads} reads in ${clock.ms} ms`);
  assert.equal(paced.at('exact', level).carried, false);
  assert.equal(paced.at('cheap', 500 * MIB).carried, false);
});

test('a climb is read at each level until the time for that is spent, and then only at far ones', (context) => {
  const clock = stillClock(context);
  const paced = new PacedReading(() => (clock.ms += 200), { usual: 0.01, pressed: 0.2 });
  const turns = [100, 105, 110, 115, 200].map((size) => paced.at('full', size * MIB).carried);
  assert.deepEqual(turns, [false, false, false, true, false]);
});

test('with a carried chunk map, the gap says so and leaves what has changed since as unexplained', (context) => {
  const clock = stillClock(context);
  const map = { poolBytes: 256 * MIB, inUseBytes: 130 * MIB, requestedBytes: 120 * MIB, largestFreeBytes: MIB };
  let inUseBytes = map.inUseBytes;
  const chunkMap = () => {
    clock.ms += 1000;
    return map;
  };
  const source = poolReader('cpu', {
    stats: () => ({ inUseBytes, peakBytes: inUseBytes, limitBytes: null }),
    chunkMap,
  });
  source({}, 'full', 100 * MIB);
  inUseBytes += MIB + 256;
  const reading = {};
  source(reading, 'full', 101 * MIB);
  assert.deepEqual(explainGap({ device: 'cpu', source: 'BFC allocator' }, 101 * MIB, reading).gap, [
    { cause: 'padding, read earlier', bytes: 10 * MIB },
    { cause: 'native buffers that no tensor owns, read earlier', bytes: 20 * MIB },
    { cause: 'unexplained', bytes: 256 },
  ]);
});
