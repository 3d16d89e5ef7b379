import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cliPath, node, profileSource, project, report } from '../support/programs.js';
import { REQUIRE_TF, TRAIN_SETUP } from '../support/snippets.js';

/** Trains in a loop that never yields. It prints how many steps it had done a second before `death`. */
const trainsUntil = (death) => `${REQUIRE_TF}\n${TRAIN_SETUP}
let steps = 0;
const trainFor = (ms) => { for (const end = Date.now() + ms; Date.now() < end; steps++) step(); };
trainFor(300);
globalThis.spike = tf.zeros([250000]);
require('node:fs').writeSync(1, String(steps));
trainFor(1000);
${death}
for (;;) step();`;

function assertRecovered(target, stdout) {
  const { steps, snapshot } = report(target);
  assert.ok(steps >= Number(stdout) && steps > 0, `${steps} steps of at least ${stdout}`);
  assert.equal(snapshot.devices[0].tensors[0].bytes, 1_000_000);
}

const DEATHS = {
  SIGKILL: [137, "process.kill(process.pid, 'SIGKILL');"],
  SIGSEGV: [139, "process.kill(process.pid, 'SIGSEGV');"],
  SIGABRT: [134, 'process.abort();'],
};
for (const [signal, [code, death]] of Object.entries(DEATHS)) {
  test(`after ${signal}, run writes the report, says how the program ended and passes on its status`, () => {
    const { out, status, stdout, stderr } = profileSource(trainsUntil(death));
    assert.equal(status, code);
    assert.match(stderr, new RegExp(`killed by ${signal}`));
    assertRecovered(path.join(out, 'memprofile.txt'), stdout);
  });
}

test('Ctrl-C ends a loop that never yields, and run dies of it too', async () => {
  const dir = project({ 'a.cjs': trainsUntil("require('node:fs').writeSync(2, 'ready');") });
  const child = spawn(process.execPath, [cliPath, 'run', '--output-dir', 'out', 'a.cjs'], { cwd: dir, detached: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (data) => {
      output[name] += data;
      if (String(data).endsWith('ready')) process.kill(-child.pid, 'SIGINT');
    });
  }
  assert.deepEqual(await once(child, 'close'), [null, 'SIGINT']);
  assert.match(output.stderr, /killed by SIGINT/);
  assertRecovered(path.join(dir, 'out', 'memprofile.txt'), output.stdout);
});

test('after --profile 1 is killed, memprofile.txt is whole and report recovers the rest', () => {
  const dir = project({ 'a.cjs': trainsUntil(`trainFor(500);${DEATHS.SIGKILL[1]}`) });
  const { stdout } = node(['--import', 'tfjs-memlab/register', 'a.cjs', '--profile', '1', '--profile-dir', 'out'], {
    cwd: dir,
  });
  assertRecovered(path.join(dir, 'out'), stdout);
  assert.match(report(path.join(dir, 'out')).warnings.join(), /no end|cut short/);
  assert.match(readFileSync(path.join(dir, 'out', 'memprofile.txt'), 'utf8'), /^Total Tensors/m);
});

test('a full disk stops the recording, not the training', () => {
  const dir = project({
    'a.cjs': `${REQUIRE_TF}\n${TRAIN_SETUP}
process.on('SIGXFSZ', () => {});
for (let steps = 0; steps < 20000; steps++) step();
console.log(Math.round(w.dataSync()[0]));`,
  });
  const limited = `ulimit -f 64; exec "${process.execPath}" --import tfjs-memlab/register a.cjs --profile 1 --profile-dir out`;
  const { status, stdout, stderr } = node(
    ['-e', `require('child_process').execSync(process.argv[1], { stdio: 'inherit' })`, limited],
    { cwd: dir },
  );
  assert.deepEqual([status, stdout], [0, '-2000\n']);
  assert.match(stderr, /^tfjs-memlab: recording has stopped, and the program goes on: cannot write to .*\n$/);
  assert.ok(report(path.join(dir, 'out')).steps > 0);
});

test('a fault in the profiler turns it off with one warning, and training goes on', () => {
  const { status, stdout, stderr } = profileSource(`${REQUIRE_TF}\n${TRAIN_SETUP}
step();
const { now } = performance;
performance.now = () => { performance.now = now; throw new Error('broken clock'); };
for (let steps = 0; steps < 9; steps++) step();
console.log(Math.round(10 * w.dataSync()[0]), Object.hasOwn(tf.engine(), 'trackTensor'));`);
  assert.deepEqual([status, stdout], [0, '-10 false\n']);
  assert.equal(stderr.match(/a fault in the profiler \(broken clock\)/g).length, 1);
});
