// A program under `run` gets the signals, descriptors and files that it would get without it.
import assert from 'node:assert/strict';
import { fork, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { cli, cliPath, environment, profileSource, project } from '../support/programs.js';
import { keepTensor, REQUIRE_TF } from '../support/snippets.js';

const linux = { skip: process.platform !== 'linux' && 'it takes /proc' };
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGXCPU'];
/** SIGVTALRM ends it. Sent last and to the launcher alone, it arrives after any second copy of another signal. */
const LISTENER = `for (const name of ${JSON.stringify(SIGNALS)}) process.on(name, () => console.log(name));
process.on('SIGVTALRM', () => process.exit(0));
console.log(String(process.ppid));
setTimeout(() => {}, 60_000);`;

async function listen(command, args) {
  const cwd = project({ 'a.cjs': LISTENER });
  const env = environment({ TMPDIR: cwd });
  const child = spawn(command, args, { cwd, detached: true, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const next = async () => (await lines.next()).value?.replace('^C', '').trim();
  const launcher = Number(await next());
  // The launcher answers only once it has set up all that it starts.
  process.kill(launcher, 'SIGXCPU');
  assert.equal(await next(), 'SIGXCPU');
  return { child, launcher, next };
}

for (const [whom, sign] of Object.entries({ 'the launcher alone': 1, 'the whole group': -1 })) {
  test(`each signal sent to ${whom} arrives once`, linux, async () => {
    const { child, launcher, next } = await listen(process.execPath, [cliPath, 'run', 'a.cjs']);
    const closed = once(child, 'close');
    for (const signal of SIGNALS) {
      process.kill(sign * launcher, signal);
      assert.equal(await next(), signal);
    }
    process.kill(launcher, 'SIGVTALRM');
    assert.equal(await next(), undefined);
    assert.deepEqual(await closed, [0, null]);
  });
}

const terminal = { skip: linux.skip || (spawnSync('script', ['-V']).status !== 0 && 'script is not installed') };
for (const redirection of ['', '2>log </dev/null']) {
  test(`at a terminal, Ctrl-C and kill -INT each arrive once ${redirection}`, terminal, async () => {
    const line = `exec "${process.execPath}" "${cliPath}" run a.cjs ${redirection}`;
    const { child, launcher, next } = await listen('script', ['-qec', line, '/dev/null']);
    child.stdin.write('\x03');
    assert.equal(await next(), 'SIGINT');
    process.kill(launcher, 'SIGTERM');
    assert.equal(await next(), 'SIGTERM');
    process.kill(launcher, 'SIGINT');
    assert.equal(await next(), 'SIGINT');
    process.kill(launcher, 'SIGVTALRM');
    assert.doesNotMatch((await next()) ?? '', /SIG/);
  });
}

test('a launcher that is killed leaves no orphan', linux, async () => {
  const { launcher, next } = await listen(process.execPath, [cliPath, 'run', 'a.cjs']);
  process.kill(launcher, 'SIGKILL');
  const started = Date.now();
  // The output ends only when the program has gone too.
  assert.equal(await next(), undefined);
  assert.ok(Date.now() - started < 50_000, 'the program ran to its end');
});

test('leaks --duration leaves no orphan behind a shell', linux, () => {
  const line = `trap '' INT; node -e 'setTimeout(() => console.log("orphan"), 30000)'; true`;
  assert.doesNotMatch(cli(['leaks', '--duration', '1s', '--', 'sh', '-c', line]).stdout, /orphan/);
});

test('extra descriptors and an IPC channel are passed on', linux, async () => {
  const cwd = project({
    'a.cjs': `const fs = require('node:fs');
      process.once('message', (message) => {
        fs.writeSync(3, 'three');
        process.send(message.set('read', fs.readFileSync(6, 'utf8')));
      });`,
    input: 'six',
  });
  const stdio = ['ignore', 'ignore', 'ignore', 'pipe', 'ipc', 'ignore', openSync(path.join(cwd, 'input'))];
  const child = fork(cliPath, ['run', 'a.cjs'], { cwd, stdio, serialization: 'advanced', env: environment() });
  child.send(new Map([['sent', 1]]));
  const [[message], [three], end] = await Promise.all([
    once(child, 'message'),
    once(child.stdio[3], 'data'),
    once(child, 'exit'),
  ]);
  assert.deepEqual([Object.fromEntries(message), `${three}`, end], [{ sent: 1, read: 'six' }, 'three', [0, null]]);
});

test("the program's own diagnostic reports stay where it put them", () => {
  const { dir, stdout } = profileSource(`${REQUIRE_TF}\n${keepTensor(1)}
const { report } = process;
console.log(JSON.stringify([report.filename, report.reportOnFatalError]));
report.writeReport();
report.reportOnUncaughtException = true;
throw new Error('reported');`);
  assert.equal(stdout, '["",false]\n');
  assert.equal(readdirSync(dir).filter((name) => /^report\..*json$/.test(name)).length, 2);
});

test('every way of starting Node is reached, and keeps the options and variables that it was given', () => {
  const cwd = project({
    'tell.cjs': `const isReached = Boolean(globalThis[Symbol.for('tfjs-memlab.session')]);
      require('node:fs').appendFileSync('told', [process.argv[2], isReached, process.env.OWN, process.noDeprecation] + '\\n');`,
    'main.mjs': `import { exec, execFileSync, execSync, fork, spawnSync } from 'node:child_process';
      import { promisify } from 'node:util';
      import { Worker } from 'node:worker_threads';
      const env = { OWN: 'a=b', NODE_OPTIONS: '--no-deprecation' };
      fork('tell.cjs', ['fork'], { env });
      spawnSync(process.execPath, ['tell.cjs', 'spawnSync'], { env: Object.create(env) });
      execFileSync(process.execPath, ['tell.cjs', 'execFileSync'], { env });
      execSync('OWN=a=b NODE_OPTIONS=--no-deprecation node tell.cjs shell');
      await promisify(exec)('env -i PATH="$PATH" OWN=a=b node --no-deprecation tell.cjs wiped');
      new Worker('./tell.cjs', { argv: ['worker'], env, execArgv: [] });`,
  });
  const { status, stderr } = cli(['run', 'main.mjs'], { cwd });
  assert.equal(status, 0, stderr);
  assert.deepEqual(
    readFileSync(path.join(cwd, 'told'), 'utf8').trim().split('\n').sort(),
    ['execFileSync', 'fork', 'shell', 'spawnSync', 'wiped', 'worker'].map((way) => `${way},true,a=b,true`),
  );
});

test("Yarn Plug'n'Play's preload comes before ours, and the program's own after", () => {
  const tell = (name) => `console.log('${name}', Boolean(globalThis[Symbol.for('tfjs-memlab.session')]));`;
  const cwd = project({ 'my app/.pnp.cjs': tell('pnp'), 'own.cjs': tell('own'), 'a.cjs': '' });
  const env = { NODE_OPTIONS: `--require "${cwd}/my app/.pnp.cjs" --require ./own.cjs` };
  assert.equal(cli(['run', 'a.cjs'], { cwd, env }).stdout, 'pnp false\nown false\npnp false\nown true\n');
});
