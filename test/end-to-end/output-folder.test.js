import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { cli, cliPath, environment, node, project } from '../support/programs.js';
import { REQUIRE_TF, TRAIN_SETUP } from '../support/snippets.js';

const LEAKING_STEP = 'const leak = () => { step(); tf.zeros([10]); };';
const START = `${REQUIRE_TF}\nconst fs = require('node:fs');\n${TRAIN_SETUP}\n${LEAKING_STEP}
const train = () => { for (let at = 0; at < 20; at++) leak(); };`;
/** Its model is built before it looks at the folder. It makes the folder only to save, and later starts afresh in it. */
const OWNS_FOLDER = `${START}
if (fs.existsSync('runs')) throw new Error('refusing to overwrite a run');
train();
fs.mkdirSync('runs');
fs.mkdirSync('runs/out');
fs.writeFileSync('runs/out/model.json', '{}');
train();`;
const REGISTER = ['--import', 'tfjs-memlab/register'];

test("the script's own output folder is the script's to make or refuse, however it is profiled", () => {
  const script = ['a.cjs', '--output_dir', 'runs/out'];
  const ways = [
    [0, [cliPath, 'run', ...script]],
    [1, [cliPath, 'leaks', '--output-dir', 'runs/out', ...script]],
    [0, [...REGISTER, ...script, '--profile', '1']],
  ];
  for (const [expected, args] of ways) {
    const dir = project({ 'a.cjs': OWNS_FOLDER });
    const { status, stderr } = node(args, { cwd: dir });
    assert.equal(status, expected, stderr);
    assert.match(stderr, /(Report: runs.out.memprofile\.txt|files are in runs.out)\n$/);
    assert.equal(openProfile(path.join(dir, 'runs', 'out')).steps, 40);
    assert.ok(existsSync(path.join(dir, 'runs', 'out', 'model.json')));
    assert.deepEqual(readdirSync(dir).sort(), ['a.cjs', 'node_modules', 'runs']);
  }
});

test('a folder that must be empty stays so until the first step, and then holds the live capture', () => {
  const dir = project({
    'a.cjs': `${START}\nconsole.log(fs.readdirSync('out').join());\ntrain();\nconsole.log(fs.existsSync('out/memprofile.capture'));`,
    'out/model.json': '{}',
  });
  const { stdout, stderr } = cli(['run', 'a.cjs', '--output_dir=out'], { cwd: dir });
  assert.equal(stdout, 'model.json\ntrue\n', stderr);
});

test('the whole capture outlasts a folder that is wiped, renamed or left deleted', () => {
  const dir = project({
    'a.cjs': `${START}
const pause = () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 450); train(); };
train();
fs.rmSync('out', { recursive: true });
pause();
fs.mkdirSync('out');
pause();
fs.renameSync('out', 'old');
train();`,
  });
  const { status, stdout, stderr } = cli(['leaks', '--output-dir', 'out', '--format', 'json', 'a.cjs'], { cwd: dir });
  assert.deepEqual([status, JSON.parse(stdout).findings[0].tensors], [1, 80], stderr);
  const { steps, warnings } = openProfile(path.join(dir, 'out'));
  assert.deepEqual([steps, warnings], [80, []]);
  assert.ok(!existsSync(path.join(dir, 'memprofiles')));
});

test('a run that is killed before the script has made its folder is found by that name', () => {
  const dir = project({ 'a.cjs': `${START}\ntrain();\nprocess.kill(process.pid, 'SIGKILL');` });
  assert.equal(cli(['run', 'a.cjs', '--output_dir', 'first'], { cwd: dir }).status, 137);
  assert.equal(openProfile(path.join(dir, 'first', 'memprofile.capture')).recording.end.signal, 'SIGKILL');
  assert.deepEqual(readdirSync(dir).sort(), ['a.cjs', 'first', 'node_modules']);

  node([...REGISTER, 'a.cjs', '--output_dir', 'second', '--profile', '1'], { cwd: dir });
  assert.ok(JSON.parse(cli(['report', 'second', '--format', 'json'], { cwd: dir }).stdout).steps >= 1);
});

test('a second run into the folder leaves `leaks` its verdict, and each run its own reports', async () => {
  const dir = project({
    'a.cjs': `${START}\ntrain();\nconsole.error('ready');\nprocess.stdin.on('end', train).resume();`,
    'b.cjs': `${START}\nstep();`,
  });
  const first = spawn(process.execPath, [cliPath, 'leaks', '--output-dir', 'out', '--format', 'json', 'a.cjs'], {
    cwd: dir,
    env: environment(),
    timeout: 120_000,
  });
  let stdout = '';
  first.stdout.on('data', (data) => {
    stdout += data;
  });
  await once(first.stderr, 'data');
  assert.equal(cli(['run', '--output-dir', 'out', 'b.cjs'], { cwd: dir }).status, 0);
  first.stdin.end();
  const [status] = await once(first, 'close');
  assert.deepEqual([status, JSON.parse(stdout).findings[0].tensors], [1, 40]);
  const out = path.join(dir, 'out');
  const stepsIn = (ending) =>
    readdirSync(out)
      .filter((name) => name.endsWith(ending))
      .sort()
      .map((name) => openProfile(path.join(out, name)).steps);
  assert.deepEqual(stepsIn('.capture'), [40, 1]);
  assert.equal(stepsIn('.txt').length, 2);
});
