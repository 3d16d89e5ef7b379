// The profile of a saved run is of real buffers, each labelled as its kernel was when the program called it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderSummary } from '../../dist/reporters/summary/summary.js';
import { measurePeak } from '../../dist/src/index.js';
import { native } from '../support/programs.js';
import { inScope, rowNamed, track } from '../support/tracking.js';
import { saving, tf } from './twice.js';

const [ROWS, WIDTH] = [4096, 16];
const ACTIVATION_BYTES = 4 * ROWS * WIDTH;

const lineHere = () => Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split('\n')[2])[1]);
const lineOf = (row) => row.site?.line;

function deepModel() {
  const layer = (at) =>
    tf.layers.dense({
      name: `d${at}`,
      units: WIDTH,
      inputShape: [WIDTH],
      activation: 'tanh',
      kernelInitializer: 'heUniform',
    });
  const model = tf.sequential({ layers: [0, 1, 2, 3].map(layer) });
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
  return model;
}

/** The most that the wasm backend's own malloc had handed out, for tensors. */
function watchMalloc({ wasm }) {
  const { _malloc: malloc, _free: free } = wasm;
  const sizes = new Map();
  const heap = { bytes: 0, peak: 0, stop: () => Object.assign(wasm, { _malloc: malloc, _free: free }) };
  wasm._malloc = (size) => {
    const address = malloc(size);
    sizes.set(address, size);
    heap.bytes += size;
    heap.peak = Math.max(heap.peak, heap.bytes);
    return address;
  };
  wasm._free = (address) => {
    heap.bytes -= sizes.get(address) ?? 0;
    sizes.delete(address);
    free(address);
  };
  return heap;
}

test("a saved training has its steps, phases and names, and the allocator's peak", async () => {
  const train = async () => {
    const [model, x] = [deepModel(), tf.fill([ROWS, WIDTH], 0.1)];
    for (let step = 0; step < 4; step++) await model.trainOnBatch(x, x);
  };
  const plain = await inScope(tf, 'wasm', () => track(train));
  const heap = watchMalloc(tf.backend());
  const { result: saved } = await saving(() => inScope(tf, 'wasm', () => track(train)), { recompute: 0 }).finally(
    heap.stop,
  );
  const peak = saved.at('peak');
  assert.deepEqual([saved.steps, saved.warnings], [4, plain.warnings]);
  assert.ok(peak.tensorBytes < plain.at('peak').tensorBytes / 3);
  assert.ok(Math.abs(peak.tensorBytes / heap.peak - 1) < 0.01, `${peak.tensorBytes} against malloc's ${heap.peak}`);
  const summed = (device) => device.tensors.map(({ name, category, bytes }) => `${name} ${category} ${bytes}`).sort();
  assert.deepEqual(summed(saved.at('last')), summed(plain.at('last')));

  // Each tanh's output is all that its gradient needs.
  for (const layer of ['d0', 'd1', 'd2']) {
    const { category, role, bytes, layer: owner } = rowNamed(saved.at('forward'), `${layer}/tanh`);
    assert.deepEqual([category, role, bytes, owner], ['activation', 'saved', ACTIVATION_BYTES, layer]);
  }
  assert.equal(rowNamed(saved.at('backward'), 'd0/kernel.grad').bytes, 4 * WIDTH * WIDTH);
  assert.ok(saved.at('backward').tensors.every(({ category, bytes }) => category !== 'activation' || bytes < 1024));
  const { ops } = saved.recording.anatomy;
  assert.equal(Math.max(...ops.map(({ peakBytes }) => peakBytes)), peak.tensorBytes);
  const large = ops.filter(({ layer, phase }) => layer !== null || phase === 'update');
  assert.deepEqual(
    large.map(({ phase }) => phase).filter((phase, at, all) => phase !== all[at - 1]),
    ['forward', 'backward', 'update'],
  );

  const estimate = saved.recording.saver.unsavedPeakBytes / plain.at('peak').tensorBytes;
  // It leaves out the copies that this backend makes of clones.
  assert.ok(estimate > 0.6 && estimate <= 1, `its estimate of the plain peak is ${estimate} of the true one`);
  assert.match(
    renderSummary(saved),
    /The memory saver kept at most [\d.]+ MiB of tensors, in place of .*\nIt ran no kernel twice/,
  );
  assert.doesNotMatch(renderSummary(plain), /memory saver kept/);
});

test('a tensor has the line of its op and not of the end of its tidy, and a leak is found there', async () => {
  const lines = {};
  const work = async (tracker) => {
    const x = tf.fill([ROWS, WIDTH], 0.5);
    for (let turn = 0; turn < 40; turn++) {
      tf.tidy(() => {
        const wide = tf.concat([x, x, x, x]);
        lines.wide = lineHere() - 1;
        tf.keep(wide.sum(1).neg());
        lines.leak = lineHere() - 1;
      });
      tracker.markStep();
    }
  };
  const { result: saved, deferred } = await saving(() => inScope(tf, 'wasm', () => track(work)));
  assert.equal(deferred, 120);
  const largest = rowNamed(saved.at('peak'), 'concat');
  assert.deepEqual([largest.bytes, lineOf(largest)], [4 * ACTIVATION_BYTES, lines.wide]);
  assert.deepEqual(
    saved.leaks.findings.map((finding) => finding.site.line),
    [lines.leak],
  );
});

test('a prediction inside a tidy is one step, with its peak', async () => {
  const predict = async () => {
    const [model, x] = [deepModel(), tf.fill([ROWS, WIDTH], 0.1)];
    for (let step = 0; step < 3; step++) tf.tidy(() => model.predictOnBatch(x).argMax(1)).dispose();
  };
  const { result: saved } = await saving(() => inScope(tf, 'wasm', () => track(predict)));
  const steps = saved.recording.timeline.filter(({ kind }) => kind === 'predict');
  assert.deepEqual(
    steps.map(({ peak }) => peak.activation),
    Array(3).fill(2 * ACTIVATION_BYTES),
  );
});

test('measurePeak inside a tidy measures its own work, and no other', async () => {
  const measure = () =>
    tf.tidy(() => {
      const x = tf.fill([ROWS, WIDTH], 0.5).exp();
      return measurePeak(() => tf.tidy(() => x.neg().tanh().exp())).peakBytes;
    });
  assert.equal((await saving(() => inScope(tf, 'wasm', measure))).result, 2 * ACTIVATION_BYTES);
});

test('the post-mortem names the op, the layer and the line of the kernel that failed late', native, async () => {
  let line;
  const work = async () => {
    const [model, x] = [deepModel(), tf.fill([ROWS, WIDTH], 0.1)];
    const backend = tf.backend();
    const { binding } = backend;
    let count = 0;
    const executeOp = (op, ...rest) => {
      if (op !== 'Tanh' || ++count !== 3) return binding.executeOp(op, ...rest);
      throw new Error(
        `Invalid TF_Status: 8\nMessage: OOM when allocating tensor with shape[${ROWS},${WIDTH}] and type float`,
      );
    };
    backend.binding = Object.create(binding, { executeOp: { value: executeOp } });
    const loss = () => {
      line = lineHere() + 1;
      return model.apply(x).sum();
    };
    assert.throws(() => model.optimizer.minimize(loss), /OOM/);
    backend.binding = binding;
  };
  const { result: saved } = await saving(() => inScope(tf, 'tensorflow', () => track(work)));
  const { site, details } = saved.outOfMemory;
  const { op, layer, phase } = details.failure;
  assert.deepEqual([op, layer, phase, site.line, saved.steps], ['tanh', 'd2', 'forward', line, 0]);
  assert.equal(rowNamed(saved.at('oom'), 'd1/tanh').bytes, ACTIVATION_BYTES);
});
