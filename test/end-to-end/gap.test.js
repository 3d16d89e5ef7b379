import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { MIB, onTf29, PRELUDE, partOf, profile, TF29 } from '../probes/native-runs.js';
import { cli, native } from '../support/programs.js';
import { REQUIRE_TF } from '../support/snippets.js';

const fits = (batch, layers) => `${PRELUDE}
const L = tf.layers;
const model = tf.sequential({ layers: [${layers}, L.dense({ units: 10, activation: 'softmax' })] });
model.compile({ optimizer: 'adam', loss: 'categoricalCrossentropy' });
const x = tf.randomUniform([3 * ${batch}, ...model.inputs[0].shape.slice(1)]);
model.fit(x, tf.ones([3 * ${batch}, 10]), { batchSize: ${batch}, verbose: 0 });`;
const CNN = fits(
  96,
  `L.conv2d({ filters: 32, kernelSize: 3, activation: 'relu', inputShape: [32, 32, 3] }), L.maxPooling2d({ poolSize: 2 }),
   L.conv2d({ filters: 64, kernelSize: 3, activation: 'relu' }), L.flatten(), L.dense({ units: 64, activation: 'relu' })`,
);
const LSTM = fits(64, "L.lstm({ units: 128, inputShape: [60, 16], recurrentInitializer: 'glorotUniform' })");

const ALLOCATORS = [
  ['a CNN on the plain allocator', native, CNN, 'mallinfo2', {}],
  ['a CNN on BFC', native, CNN, 'BFC allocator', { limit: '2GiB' }],
  ['an LSTM on the plain allocator', native, LSTM, 'mallinfo2', {}],
  ['an LSTM on BFC', native, LSTM, 'BFC allocator', { limit: '2GiB' }],
  ["a CNN on 2.9.1's MKL allocator", onTf29, CNN, 'MKL allocator', { env: { ...TF29, TF_ENABLE_ONEDNN_OPTS: '1' } }],
];
for (const [name, options, source, allocator, run] of ALLOCATORS) {
  test(`at most 2% is unexplained for ${name}, and every snapshot's parts add up`, options, async (context) => {
    const { out, stderr } = await profile(source, run);
    const { snapshots } = openProfile(out);
    const peak = snapshots.find(({ label }) => label === 'peak').devices[0];
    assert.ok(peak.tensorBytes > 100 * MIB, `${peak.tensorBytes} bytes at the peak`);
    assert.ok(partOf(peak.beyond, /^RSS/) > peak.tensorBytes);
    const share = (100 * partOf(peak.gap, /^unexplained$/)) / peak.allocatedBytes;
    context.diagnostic(`${(peak.allocatedBytes / MIB).toFixed(0)} MiB at the peak, ${share.toFixed(2)}% unexplained`);
    for (const { label, devices } of snapshots) {
      const [{ gap, allocatedBytes, allocatedSource, tensorBytes }] = devices;
      assert.ok(allocatedSource.startsWith(allocator), `${label} was read from ${allocatedSource}`);
      assert.equal(partOf(gap, /./), allocatedBytes - tensorBytes);
      const unexplained = Math.abs(partOf(gap, /^unexplained$/));
      const whole = label === 'peak' ? allocatedBytes : peak.allocatedBytes;
      assert.ok(unexplained <= 0.02 * whole, `${label}: ${JSON.stringify(gap)}`);
    }
    const printed = Number(/^Peak CPU memory used: ([\d.]+)MB$/m.exec(stderr)[1]);
    assert.ok(printed >= peak.allocatedBytes / MIB - 0.01 && printed < (1.5 * peak.allocatedBytes) / MIB);
  });
}

/** Each part of the gap in turn, at a size that arithmetic gives. */
const PARTS = `${PRELUDE}
const { snapshot } = require('tfjs-memlab');
const padded = tf.fill([600000], 1);
snapshot('padded');
const { binding } = tf.backend();
const attrs = [{ name: 'T', type: binding.TF_ATTR_TYPE, value: binding.TF_FLOAT }];
binding.executeOp('Neg', attrs, [binding.createTensor([10 * 2 ** 20], binding.TF_FLOAT, (globalThis.held = new Float32Array(10 * 2 ** 20)))], 1);
snapshot('hidden');
const waiting = tf.zeros([2 ** 20]);
snapshot('waiting');
const memory = new ArrayBuffer(2 ** 23);
const views = Array.from({ length: 4 }, (_, at) => tf.tensor(new Float32Array(memory, 16 * at, 2 ** 20)));
for (const view of views) view.sum().dispose();
snapshot('shared');`;

for (const [version, options, env] of [
  ['2.8', native, {}],
  ['2.9.1', onTf29, TF29],
]) {
  test(`BFC on ${version} gives each part of the gap to the byte`, options, async () => {
    const { at, out, said } = await profile(PARTS, { limit: '512MiB', env });
    assert.match(said, /rehearsing a pool of 512\.00 MiB .* Any GPU is hidden, and the program runs on the CPU/);
    const [padded] = at('padded');
    assert.equal(padded.allocatedBytes, 4_194_304);
    assert.deepEqual(padded.gap, [
      { cause: 'padding', bytes: 4_194_304 - 2_400_000 },
      { cause: 'unexplained', bytes: 0 },
    ]);
    assert.equal(partOf(at('hidden')[0].gap, /native buffers that no tensor owns/), 80 * MIB);
    assert.equal(partOf(at('waiting')[0].gap, /in JavaScript/), -4 * MIB);
    // One of four arrays that start 16 bytes apart is aligned, and TensorFlow uses that one where it lies.
    const [shared] = at('shared');
    assert.equal(partOf(shared.gap, /in JavaScript/), -8 * MIB);
    assert.equal(partOf(shared.gap, /no tensor owns/), 80 * MIB);
    assert.ok(partOf(shared.beyond, /largest free chunk/) <= partOf(shared.beyond, /free in the pool/));
    assert.ok(partOf(shared.beyond, /RSS/) > shared.allocatedBytes);
    assert.equal(openProfile(out).recording.latest['cpu/limit'], 512 * MIB);
    assert.match(readFileSync(path.join(out, 'memprofile.txt'), 'utf8'), /^Gap: native buffers .* 83886080 bytes$/m);
  });

  test(`malloc on ${version} shows a hidden native buffer and JavaScript's own`, options, async () => {
    const { at } = await profile(PARTS, { env });
    const [[before], [after]] = [at('padded'), at('hidden')];
    const rise = (cause) => (partOf(after.gap, cause) - partOf(before.gap, cause)) / MIB;
    assert.equal(after.allocatedSource, 'mallinfo2');
    assert.ok(Math.abs(rise(/unexplained/) - 80) < 3, JSON.stringify(after.gap));
    assert.ok(Math.abs(rise(/JavaScript's own/) - 40) < 1, JSON.stringify(after.gap));
  });
}

test('each backend of one run has a device and a source of its own, and nothing counts twice', native, async () => {
  const { at } = await profile(`${PRELUDE}
require('@tensorflow/tfjs-backend-wasm');
(async () => {
  globalThis.kept = [floats(32)];
  await tf.setBackend('cpu');
  kept.push(tf.zeros([16, 262144]));
  await tf.setBackend('wasm');
  kept.push(tf.zeros([2, 262144]));
})();`);
  const devices = at('exit');
  assert.deepEqual(
    devices.map(({ device, allocatedSource, tensorBytes }) => [device, allocatedSource, tensorBytes / MIB]),
    [
      ['cpu', 'mallinfo2', 32],
      ['cpu:js', 'array buffers', 16],
      ['wasm', 'wasm heap', 2],
    ],
  );
  for (const { allocatedBytes, tensorBytes } of devices) assert.ok(allocatedBytes >= tensorBytes);
  assert.ok(devices[0].allocatedBytes < 46 * MIB, `${devices[0].allocatedBytes} bytes`);
});

test('the cpu backend reads array buffers, and a limit that it cannot rehearse is said not to hold', async () => {
  const source = `${REQUIRE_TF}\nglobalThis.kept = [tf.zeros([2 ** 20]), new Uint8Array(2 ** 24)];`;
  const { at, said } = await profile(source, { limit: '1MiB' });
  const [{ gap, allocatedSource }] = at('exit');
  assert.equal(allocatedSource, 'array buffers');
  assert.equal(Math.floor(partOf(gap, /JavaScript's own buffers/) / MIB / 4), 4);
  assert.match(said, /The memory limit does not hold on the cpu backend/);
  assert.match(said, /Host, at the highest readings: RSS [\d.]+ MiB of [\d.]+ GiB;.* V8 heap [\d.]+ MiB of/);
});

test('a memory limit that is no size, or too small, is refused before the program starts', () => {
  for (const [limit, message] of [
    ['lots', /"lots" is not a size/],
    ['8', /at least 1MiB, and this one is 8 B/],
  ]) {
    const { status, stderr } = cli(['run', '--memory-limit', limit, '--', 'true']);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
