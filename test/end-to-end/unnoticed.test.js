// What a profiled program can see of the profiler, and what its record holds after a kill.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { ProfileReducer } from '../../dist/src/core/reducer.js';
import { cli, profileSource, project, report } from '../support/programs.js';
import { requireFixture } from '../support/tracking.js';

const LOAD = `const tf = require('@tensorflow/tfjs'); tf.env().set('PROD', true);`;

test('with TF.js among the packages, Object.prototype is as it was, and a WeakRef holds until the job ends', () => {
  const { stdout, status } = profileSource(
    `const names = Object.getOwnPropertyNames(Object.prototype);
    ${LOAD}
    const held = new WeakRef({});
    for (const start = Date.now(); Date.now() - start < 900; ) tf.ones([2]);
    gc();
    console.log(JSON.stringify([Object.getOwnPropertyNames(Object.prototype).length - names.length, held.deref()]));`,
    { env: { NODE_OPTIONS: '--expose-gc' } },
  );
  assert.equal(status, 0);
  assert.equal(stdout, '[0,{}]\n');
});

test("a bundled copy's classes are found beside a listed copy's, and by a second tracker", () => {
  const dir = project({
    'inner.js': `module.exports = require('@tensorflow/tfjs');`,
    'main.cjs': `${LOAD}
      tf.scalar(1);
      const memlab = require('tfjs-memlab');
      const bundled = require('./bundle.cjs');
      memlab.measurePeak(() => {});
      const model = bundled.sequential({ layers: [bundled.layers.dense({ name: 'head', units: 3, inputShape: [2] })] });
      model.predict(bundled.ones([1, 2]));`,
  });
  const options = { entryPoints: ['inner.js'], outfile: 'bundle.cjs', bundle: true, platform: 'node' };
  requireFixture('esbuild').buildSync({ ...options, absWorkingDir: dir });
  assert.equal(cli(['run', '--output-dir', 'out', 'main.cjs'], { cwd: dir }).status, 0);
  const { steps, snapshot } = report(path.join(dir, 'out'));
  assert.equal(steps, 1);
  assert.ok(snapshot.devices[0].tensors.some(({ name }) => name === 'head/kernel'));
});

test('a kill keeps a peak that has only just passed, and slow ops that follow quick ones', () => {
  const { out } = profileSource(`${LOAD}
    const w = tf.ones([8, 8]);
    const quickOps = () => { for (let i = 0; i < 3000; i++) w.square().dispose(); };
    quickOps();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    tf.ones([77]);
    quickOps();
    tf.ones([2048, 2048]).dispose();
    process.kill(process.pid, 'SIGKILL');`);
  const { tensors } = report(out, '--snapshot', 'peak').snapshot.devices[0];
  assert.deepEqual(tensors.map(({ bytes }) => bytes).slice(0, 2), [2048 * 2048 * 4, 77 * 4]);
});

test('the unlisted snapshots are counted by label, however often each was taken', () => {
  const reducer = new ProfileReducer();
  reducer.add({ type: 'run', runId: '', startedAt: '', command: [], cwd: '', pid: 1, threadId: 0, planned: false });
  for (let take = 0; take < 200; take++) {
    reducer.add({ type: 'snapshot', label: `label ${take % 20}`, step: null, offset: [], reading: {} });
  }
  const { snapshots, warnings } = reducer.profile();
  assert.equal(snapshots.length, 16);
  assert.match(warnings[0], /^4 named snapshots are not listed/);
});
