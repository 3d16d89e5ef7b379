// What the ledger charges for each op, against what the allocator says that the op took.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { native } from '../support/programs.js';
import { loadTf, requireFixture, rowNamed, startTracking, track } from '../support/tracking.js';

const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
requireFixture('@tensorflow/tfjs-backend-wasm');

const MIB = 1024 ** 2;
const N = MIB;
/** Each takes a tensor of 4N elements in the given shape. Every output is far above the allocator's noise. */
const CASES = {
  reshape: [[4, N], (x) => x.reshape([2, -1])],
  expandDims: [[4, N], (x) => x.expandDims(1)],
  squeeze: [[4, 1, N], (x) => x.squeeze()],
  clone: [[4, N], (x) => x.clone()],
  'cast to the same type': [[4, N], (x) => x.cast('float32')],
  'cast to another type': [[4, N], (x) => x.cast('int32')],
  'cast to bool': [[4, N], (x) => x.cast('bool')],
  'slice of aligned rows': [[4, N], (x) => x.slice([1, 0], [2, N])],
  'slice of unaligned rows': [[4, N - 1], (x) => x.slice([1, 0], [2, N - 1])],
  'slice of unaligned rows from 0': [[4, N - 1], (x) => x.slice([0, 0], [2, N - 1])],
  'slice of rows aligned to 32 bytes': [[4, N - 8], (x) => x.slice([1, 0], [2, N - 8])],
  'slice of columns': [[4, N], (x) => x.slice([0, 0], [4, N / 2])],
  'slice of all': [[4, N - 1], (x) => x.slice([0, 0], [-1, -1])],
  'aligned slice of a vector': [[4 * N], (x) => x.slice(16, N)],
  'slice of a vector with an unaligned start': [[4 * N], (x) => x.slice(3, N)],
  'slice of a vector with an unaligned size': [[4 * N], (x) => x.slice(16, N + 1)],
  'stridedSlice of rows': [[4, N], (x) => tf.stridedSlice(x, [1, 0], [3, N], [1, 1])],
  'stridedSlice of one row': [[4, N], (x) => tf.stridedSlice(x, [1], [2], [1], 0, 0, 0, 0, 1)],
  'stridedSlice with a stride': [[4, N], (x) => tf.stridedSlice(x, [0, 0], [4, N], [2, 1])],
  'stridedSlice of columns': [[4, N], (x) => tf.stridedSlice(x, [0, 0], [4, N / 2], [1, 1])],
  'aligned stridedSlice of a vector': [[4 * N], (x) => tf.stridedSlice(x, [16], [N], [1])],
  'unaligned stridedSlice of a vector': [[4 * N], (x) => tf.stridedSlice(x, [1], [N], [1])],
  'split of rows': [[4, N], (x) => x.split(2, 0)],
  'split of unaligned rows': [[4, N - 1], (x) => x.split(2, 0)],
  'split of columns': [[4, N], (x) => x.split(2, 1)],
  'split of a vector': [[4 * N], (x) => x.split(2)],
  'unaligned split of a vector': [[4 * N], (x) => x.split([N + 1, 3 * N - 1])],
  'split into one': [[4, N - 1], (x) => x.split(1, 1)],
  'unstack of rows': [[4, N], (x) => x.unstack()],
  'unstack of unaligned rows': [[4, N - 1], (x) => x.unstack()],
  'unstack of columns': [[N, 4], (x) => x.unstack(1)],
  'stack of one': [[4, N], (x) => tf.stack([x])],
  'stack of two': [[4, N], (x) => tf.stack([x, x])],
  'addN of one': [[4, N], (x) => tf.addN([x])],
  'concat of one': [[4, N], (x) => tf.concat([x])],
  'tile by one': [[4, N], (x) => x.tile([1, 1])],
  'tile by two': [[4, N], (x) => x.tile([2, 1])],
  'pad by nothing': [[4 * N], (x) => x.pad([[0, 0]])],
  'mirrorPad by nothing': [[4 * N], (x) => x.mirrorPad([[0, 0]], 'reflect')],
  'transpose that changes nothing': [[4, N], (x) => x.transpose([0, 1])],
  'transpose of an axis of 1': [[4, 1, N], (x) => x.transpose([1, 0, 2])],
  transpose: [[4, N], (x) => x.transpose()],
  'reverse of no axis': [[4, N], (x) => x.reverse([])],
  'gather of all rows': [[4, N], (x) => tf.tidy(() => x.gather([0, 1, 2, 3]))],
  'broadcastTo the same shape': [[4, N], (x) => x.broadcastTo([4, N])],
  complex: [[4, N], (x) => tf.complex(x, x)],
  ...Object.fromEntries(
    ['sum', 'mean', 'max', 'min', 'prod'].map((op) => [`${op} over an axis of 1`, [[4, N, 1], (x) => x[op](2)]]),
  ),
};

test('on the tensorflow backend each op is charged what glibc gave it', native, async () => {
  const koffi = createRequire(import.meta.url)('koffi');
  const info = koffi.struct({ fields: koffi.array('size_t', 10) });
  const mallinfo2 = koffi.load('libc.so.6').func('mallinfo2', info, []);
  const inUse = ({ fields } = mallinfo2()) => Number(fields[4]) + Number(fields[7]);

  await tf.setBackend('tensorflow');
  const { tracker, finish } = startTracking();
  const wrong = [];
  for (const [name, [shape, op]] of Object.entries(CASES)) {
    const x = tf.tidy(() => tf.fill(shape, 1).square());
    // The first call builds the kernel, and that takes memory too.
    tf.dispose(op(x));
    const measure = () => {
      const before = { ledger: tracker.totals().bytes, glibc: inUse() };
      const output = op(x);
      const figures = { charged: tracker.totals().bytes - before.ledger, taken: inUse() - before.glibc };
      tf.dispose(output);
      return figures;
    };
    // V8's own threads use malloc too, and can move one reading by megabytes.
    const [, { charged, taken }] = [measure(), measure(), measure()].sort((a, b) => a.taken - b.taken);
    if (Math.abs(charged - taken) > 2 * MIB) wrong.push(`${name}: charged ${charged}, took ${taken}`);
    x.dispose();
  }
  finish();
  assert.deepEqual(wrong, []);
});

for (const backend of ['tensorflow', 'cpu']) {
  test(`${backend}: a slice that pins its parent is charged for it`, backend === 'cpu' ? {} : native, async () => {
    await tf.setBackend(backend);
    const profile = await track((tracker) => {
      const parent = tf.ones([100, 64]);
      tracker.nameTensor(parent, 'parent');
      const row = parent.slice([3, 0], [1, 64]);
      tracker.snapshot('both');
      parent.dispose();
      tracker.snapshot('alone');
      row.dispose();
    });
    const facts = (label) => ['bytes', 'owner'].map((field) => rowNamed(profile.at(label), 'slice')[field]);
    assert.deepEqual(facts('both'), [0, 'parent']);
    assert.deepEqual(facts('alone'), [25_600, null]);
  });
}

for (const backend of ['tensorflow', 'cpu', 'wasm']) {
  test(
    `${backend}: strings, booleans and complex numbers have their true bytes`,
    backend === 'tensorflow' ? native : {},
    async () => {
      await tf.setBackend(backend);
      const profile = await track(() =>
        tf.tidy(() => {
          const words = tf.tensor1d(['añb', '', '日本']);
          const made = [words, words.reshape([3, 1]), tf.tensor1d([true, false], 'bool')];
          return backend === 'wasm' ? made : [...made, tf.complex(tf.ones([100]), tf.zeros([100]))];
        }),
      );
      const { tensors } = profile.at('exit');
      const bytesOf = (dtype) => tensors.filter((row) => row.dtype === dtype).map((row) => row.bytes);
      assert.deepEqual(bytesOf('string'), [10, 0]);
      assert.deepEqual(bytesOf('bool'), [2]);
      assert.deepEqual(bytesOf('complex64'), backend === 'wasm' ? [] : [800]);
    },
  );
}

test("on the wasm backend each op is charged what it took of the module's heap", async () => {
  await tf.setBackend('wasm');
  const { wasm } = tf.backend();
  const { _malloc: malloc, _free: free } = wasm;
  const blocks = new Map();
  wasm._malloc = (bytes) => {
    const address = malloc(bytes);
    blocks.set(address >>> 0, bytes);
    return address;
  };
  wasm._free = (address) => {
    blocks.delete(address >>> 0);
    free(address);
  };
  const { tracker, finish } = startTracking();
  const wrong = [];
  for (const [name, [shape, op]] of Object.entries(CASES)) {
    // This backend has no complex numbers, and its gather never frees the indices.
    if (name === 'complex' || name.startsWith('gather')) continue;
    blocks.clear();
    const x = tf.fill(shape, 1);
    const output = op(x);
    const taken = [...blocks.values()].reduce((sum, bytes) => sum + bytes);
    if (taken !== tracker.totals().bytes) wrong.push(`${name}: charged ${tracker.totals().bytes}, took ${taken}`);
    tf.dispose([x, output]);
  }
  finish();
  assert.deepEqual(wrong, []);
});
