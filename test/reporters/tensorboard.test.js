// One real TensorBoard, on this machine, reads every run of this file.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { EventFile } from '../../dist/src/node/output/tensorboard-file.js';
import { tensorboardPath } from '../../scripts/test-tools/tensorboard.mjs';
import { MadeUpRun } from '../support/made-up-runs.js';
import { cliPath, project } from '../support/programs.js';

const MIB = 1024 ** 2;
/** Trains a weight of 1 MiB and leaks 1 MiB a step. After three steps it idles until it is told what to do. */
const PROGRAM = `
const tf = require('@tensorflow/tfjs');
const weight = tf.tidy(() => tf.variable(tf.ones([512, 512])));
const optimizer = tf.train.sgd(0.1);
const step = () => optimizer.minimize(() => { tf.keep(tf.zeros([512, 512])); return weight.sum(); });
for (let count = 0; count < 3; count++) step();
process.stdin.once('data', () => {
  step();
  console.log(tf.memory().numTensors);
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), 2000);
});
`;

describe('TensorBoard', { skip: !existsSync(tensorboardPath) && 'TensorBoard is not set up' }, () => {
  const dir = project({ 'program.cjs': PROGRAM });
  const folder = (run) => path.join(dir, 'logs', run);
  let server;
  let address;

  before(async () => {
    mkdirSync(folder(''));
    const flags = ['--host=127.0.0.1', '--port=0', '--reload_interval=1', '--samples_per_plugin=scalars=100000'];
    server = spawn(tensorboardPath, ['--logdir', folder(''), ...flags], { stdio: ['ignore', 'ignore', 'pipe'] });
    let said = '';
    address = await new Promise((resolve, reject) => {
      server.on('exit', () => reject(new Error(said)));
      server.stderr.on('data', (chunk) => {
        said += chunk;
        const found = /http:\/\/127\.0\.0\.1:\d+\//.exec(said);
        if (found) resolve(found[0]);
      });
    });
  });
  after(() => server.kill());

  /** A tag's values by step, once TensorBoard has read as far as `lastStep`. */
  async function scalars(run, tag, lastStep) {
    for (let tries = 0; tries < 240; tries++, await sleep(250)) {
      const response = await fetch(`${address}data/plugin/scalars/scalars?${new URLSearchParams({ run, tag })}`);
      const events = response.ok ? await response.json() : [];
      if (events.at(-1)?.[1] === lastStep) return new Map(events.map(([, step, value]) => [step, value]));
    }
    throw new Error(`TensorBoard never showed step ${lastStep} of ${tag} in ${run}`);
  }

  test('it shows a run while it goes on, and the events make no tensor', async (t) => {
    const child = spawn(process.execPath, [cliPath, 'run', '--output-dir', folder('live'), 'program.cjs'], {
      cwd: dir,
    });
    t.after(() => child.kill());
    assert.deepEqual([...(await scalars('live', 'CPUmem/parameter', 3)).values()], [1, 1, 1]);
    const tensors = await scalars('live', 'CPUmem/tensors', 3);
    assert.ok(Math.abs(tensors.get(3) - tensors.get(2) - 1) < 0.001);
    assert.ok((await scalars('live', 'CPUmem', 3)).get(3) >= 4, 'the weight and three leaked');

    child.stdin.write('go on\n');
    const [[count]] = await Promise.all([once(child.stdout, 'data'), once(child, 'exit')]);
    // The weight, the learning rate and the four leaked.
    assert.equal(Number(count), 6);
    // After the kill there is one file of events, written again from the capture, and a page.
    const files = readdirSync(folder('live'));
    assert.equal(files.filter((name) => name.includes('tfevents')).length, 1);
    assert.ok(files.includes('memprofile.html'));
  });

  test('a long run on a GPU is thinned, and keeps each spike', async () => {
    const [run, events] = [new MadeUpRun(), new EventFile()];
    const spikes = [3, 5000, 5001 + 256, 70_001, 99_999];
    for (let step = 1; step <= 100_000; step++) {
      run.point({ passing: (spikes.includes(step) ? 64 : 2) * MIB, allocated: (step === 80_003 ? 90 : 3) * MIB });
      if (step % 5000 === 0) events.append(folder('long'), run.profile(), false);
    }
    const activations = await scalars('long', 'GPUmem/activation', 100_000);
    assert.deepEqual(
      [...activations].filter(([, value]) => value === 64).map(([step]) => step),
      spikes,
    );
    assert.ok(activations.size < 10_000);
    const highest = await scalars('long', 'GPUmem', 100_000);
    assert.deepEqual([highest.get(1), highest.get(3), highest.get(80_003)], [3, 3, 90]);
  });

  test('a run with no steps shows its samples, which give way to steps', async () => {
    const [run, events] = [new MadeUpRun({ device: 'cpu' }), new EventFile()];
    for (const mebibytes of [1, 2, 3]) run.point({ kind: 'sample', passing: mebibytes * MIB, afterMs: 5000 });
    events.append(folder('samples'), run.profile(), false);
    assert.deepEqual([...(await scalars('samples', 'CPUmem', 3)).values()], [1, 2, 3]);

    run.point({ passing: 9 * MIB });
    events.append(folder('samples'), run.profile(), true);
    assert.equal(readdirSync(folder('samples')).length, 1);
    assert.equal((await scalars('samples', 'CPUmem', 1)).get(1), 9);
  });
});
