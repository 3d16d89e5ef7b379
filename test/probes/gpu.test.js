import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { before, describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { renderSummary } from '../../dist/reporters/summary/summary.js';
import { gpuStandIn, standInDir } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';
import { failure } from '../core/oom/failures.js';
import { MadeUpRun } from '../support/made-up-runs.js';
import { node } from '../support/programs.js';
import { MIB, onTf29 } from './native-runs.js';

/** A run that holds one tensor of 90 MiB when it takes the reading. */
function runWith({ devices, reading }, label) {
  const run = new MadeUpRun();
  for (const info of devices) run.add({ type: 'device', ...info });
  run.make('weights', 90 * MIB);
  run.point();
  run.add({ type: 'snapshot', label, step: 1, offset: [], reading });
  return run;
}

const skip = onTf29.skip || (!existsSync(gpuStandIn) && 'the stand-in for a GPU is not set up');
describe("TensorFlow's GPU allocators and NVML, both over stand-ins", { skip }, () => {
  let scene;
  before(() => {
    const env = { LD_LIBRARY_PATH: standInDir, CUDA_VISIBLE_DEVICES: '1,0' };
    const { stdout, stderr, status } = node([fileURLToPath(new URL('gpu-scene.js', import.meta.url))], { env });
    assert.equal(status, 0, stderr);
    scene = JSON.parse(stdout);
  });

  test('each GPU has its own gap, and what lies beyond it', () => {
    assert.equal(scene.beforeAny, 'other');
    const [first, second] = runWith(scene.withAllocator, 'peak').profile().snapshots[0].devices;
    const figures = (parts) => Object.fromEntries(parts.map(({ cause, bytes }) => [cause, bytes]));
    assert.deepEqual(figures(first.gap), {
      padding: 4,
      'native buffers that no tensor owns': 10 * MIB - 4,
      unexplained: 0,
    });
    assert.deepEqual(figures(first.beyond), {
      'free in the pool': 500 * MIB,
      'largest free chunk': 500 * MIB,
      'CUDA context': 60 * MIB,
      'other processes': 300 * MIB,
      'free on the card': 64 * MIB,
    });
    assert.deepEqual(
      [second.device, second.allocatedBytes, figures(second.beyond)['CUDA context']],
      ['gpu:1', MIB, 60 * MIB],
    );
  });

  test("the peak is the allocator's, and the summary says that the whole card is taken", () => {
    const summary = renderSummary(runWith(scene.withAllocator, 'peak').profile());
    assert.match(summary, /^Peak GPU memory used: 300\.00MB\n {2}\(the BFC allocator's own peak on gpu:0/);
    assert.equal(summary.replace(/\s+/g, ' ').match(/TensorFlow has taken the whole card/g).length, 1);
  });

  test("where the allocator cannot be read, NVML's figure does not pass for it", () => {
    const profile = runWith(scene.withoutAllocator, 'peak').profile();
    assert.equal(profile.snapshots[0].devices[0].allocatedBytes, null);
    assert.match(renderSummary(profile), /^Peak GPU memory used: 90\.00MB\n {2}\(tensors alone/);
    assert.match(
      renderSummary(profile),
      /gpu:0: this process 660\.00 MiB; other processes 300\.00 MiB; card 1\.00 GiB/,
    );
  });

  test('other processes are blamed only where they hold what is missing', () => {
    const causeFor = (requestedBytes) => {
      const run = runWith(scene.withAllocator, 'oom');
      run.add(failure({ device: 'gpu:0', requestedBytes }));
      return run.profile().outOfMemory.cause;
    };
    assert.deepEqual(
      [700, 801, 100].map((size) => causeFor(size * MIB)),
      ['other-process', 'too-large', 'unknown'],
    );
  });
});
