// What `watch` answers and says, over made-up captures that the test writes, cuts and replaces.
import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readdirSync, renameSync, rmSync, statSync, truncateSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { runningVerdict } from '../../dist/src/core/watch/running-verdict.js';
import { isOwnHost } from '../../dist/src/node/watch/host-names.js';
import { cli, fixtures, project } from '../support/programs.js';
import { ask, eventually, metricsOf, startWatch, writingRun } from './watching.js';

const ANONYMOUS = 'tensor_bytes{device="gpu:0",category="anonymous"}';
const reaches = (url, series, value) =>
  eventually(async () => (await metricsOf(url))[series] === value, `${series} is ${value}`);

function addSteps(run, count, bytesEach = 1000) {
  const kind = run.make('kept', bytesEach);
  run.change(kind, -1);
  for (let step = 0; step < count; step++) {
    run.change(kind, 1);
    run.point({ allocated: 50_000 });
  }
}

describe('watch', { concurrency: true }, () => {
  test('it serves its two routes to its own names, and only reads', async () => {
    const dir = project({ 'secret.txt': 'secret' });
    cpSync(path.join(fixtures, 'format-1'), dir, { recursive: true });
    const listing = () => readdirSync(dir).map((name) => [name, statSync(path.join(dir, name)).mtimeMs]);
    const before = listing();
    const watch = await startWatch(dir, '--allow-host', 'memlab.test, Other.test');
    const { hostname, port } = new URL(watch.url);
    const statusOf = async (options) => (await ask(watch.url, options)).status;
    assert.equal(hostname, '127.0.0.1');
    for (const route of ['/', '/metrics', '/?process=../secret.txt']) {
      for (const host of [`localhost:${port}`, '[::1]:80', 'MEMLAB.test', 'other.test.']) {
        assert.equal(await statusOf({ path: route, headers: { host } }), 200, host);
      }
      for (const host of [`foreign.test:${port}`, '127.0.0.1.foreign.test', 'foreign.test@localhost', '192.0.2.1']) {
        assert.equal(await statusOf({ path: route, headers: { host } }), 403, host);
      }
      for (const method of ['POST', 'PUT', 'DELETE']) assert.equal(await statusOf({ path: route, method }), 405);
    }
    for (const route of [
      '/secret.txt',
      '/memprofile.capture',
      '/../secret.txt',
      '/metrics/../secret.txt',
      '//',
      '/%',
      `/${dir}`,
    ]) {
      assert.equal(await statusOf({ path: route }), 404, route);
    }
    const { headers } = await ask(`${watch.url}metrics`);
    assert.match(headers['content-type'], /^text\/plain; version=0\.0\.4/);
    assert.equal(headers['access-control-allow-origin'], undefined);
    assert.equal(
      (await metricsOf(watch.url)).steps_total,
      JSON.parse(cli(['report', dir, '--format', 'json']).stdout).steps,
    );

    for (const args of [
      ['watch', '--port', port, dir],
      ['run', '--watch', '--port', port, '--', 'node', '-p', '1'],
    ]) {
      const { status, stdout, stderr } = cli(args, { cwd: dir });
      assert.deepEqual([status, stdout], [2, '']);
      assert.match(stderr, new RegExp(`^tfjs-memlab: port ${port} of 127\\.0\\.0\\.1 is taken\\. .*--port 0\\n$`));
    }
    assert.deepEqual(await watch.stop(), [0, null]);
    assert.deepEqual(listing(), before);
  });

  test('it sums processes and workers as they come and go, and follows a capture that moves', async () => {
    const dir = project();
    const watch = await startWatch(dir);
    await watch.says('stderr', /holds no capture yet/);
    assert.match((await ask(watch.url)).body, /Waiting for a program/);
    assert.equal((await metricsOf(watch.url)).peak_tensor_bytes, undefined);

    addSteps(writingRun(dir), 3);
    const worker = writingRun(path.join(dir, 'memprofile-process-1-worker-2'), { threadId: 2 });
    const child = writingRun(path.join(dir, 'memprofile-process-2'), { pid: process.ppid });
    addSteps(worker, 4);
    addSteps(child, 5);
    await reaches(watch.url, 'steps_total', 12);
    const metrics = await metricsOf(watch.url);
    // The worker reads its own process's allocator.
    assert.deepEqual(
      [metrics[ANONYMOUS], metrics['allocated_bytes{device="gpu:0"}'], metrics.peak_tensor_bytes],
      [12_000, 100_000, 5000],
    );

    child.add({ type: 'end', exitCode: 0, signal: null, error: null });
    renameSync(path.dirname(worker.file), path.join(dir, 'memprofile-process-3'));
    await reaches(watch.url, ANONYMOUS, 7000);
    assert.equal((await metricsOf(watch.url)).steps_total, 12);
    assert.doesNotMatch(watch.output.stderr, /removed|cut/);
  });

  test('a capture that is cut, replaced, damaged or removed gets a message, there and on the page', async () => {
    const dir = project();
    const run = writingRun(dir, { runId: '1' });
    const watch = await startWatch(dir);
    const tells = async (pattern) => {
      await watch.says('stderr', pattern);
      await eventually(async () => pattern.test((await ask(watch.url)).body));
    };
    addSteps(run, 3);
    const { size } = statSync(run.file);
    addSteps(run, 3);
    await reaches(watch.url, 'steps_total', 6);
    truncateSync(run.file, size + 5);
    await tells(/memprofile\.capture: The capture was cut from .* to .*, and has been read again/);
    await tells(/cut short in line \d+/);
    await reaches(watch.url, 'steps_total', 3);

    addSteps(writingRun(dir, { runId: '2' }), 20);
    await tells(/The capture was replaced: run 1 made way for 2/);
    await reaches(watch.url, 'steps_total', 20);
    appendFileSync(run.file, 'not a record\n');
    await tells(/damaged at line \d+: it is not JSON/);
    await reaches(watch.url, 'processes{state="unreadable"}', 1);
    const early = writingRun(path.join(dir, 'memprofile-process-2'), { runId: '2', threadId: 1 });
    truncateSync(early.file, 100);
    await tells(/process-2.memprofile\.capture: The capture (is cut short in line 2|was cut)/);
    rmSync(dir, { recursive: true });
    await tells(/The capture was removed\. Its last figures are shown/);
    assert.equal((await metricsOf(watch.url)).steps_total, 20);
  });

  test('however many lines leak, the series are few, and names stay text', async () => {
    const dir = project();
    const run = writingRun(dir);
    const file = '/project/a "b"\\\n} 1\n<i>.js';
    const high = (value) => ({ value, round: value, clock: value, steps: value, iterations: value });
    const climb = { highs: 10, first: high(1), middle: high(5), last: high(10), gapClock: 1, gapIterations: 1 };
    const sample = { size: 10, checked: 10, lost: 10, read: 0, readLater: 0, old: 5, oldInUse: 0 };
    const kinds = Array.from({ length: 300 }, (_, at) => {
      run.add({ type: 'stack', id: at + 2, frames: [{ file, line: at + 1, functionName: '', owner: 'user' }] });
      return run.make('lost', 4 * (at + 1), { stack: at + 2 });
    });
    for (let step = 1; step <= 10; step++) {
      if (step > 1) run.add({ type: 'changes', changes: kinds.flatMap((kind) => [kind, 1]) });
      run.point({ afterMs: 500, allocated: 1_000_000, limit: 1_000_000_000 });
    }
    const calm = {
      size: null,
      freed: 0,
      returns: 0,
      variablesMade: 0,
      reuseRounds: 0,
      usesSinceRise: 0,
      traits: [],
      causeStack: null,
    };
    run.add({
      type: 'growth',
      clock: 10,
      steps: 10,
      iterations: 10,
      cleared: [],
      sources: kinds.map((_, at) => ({ stack: at + 2, count: climb, sample, ...calm })),
    });

    const watch = await startWatch(dir);
    const metrics = await metricsOf(watch.url);
    const leaked = Object.entries(metrics).filter(([series]) => series.startsWith('leaked_bytes'));
    const bytesEachStep = (4 * 300 * 301) / 2;
    assert.equal(leaked.length, 21);
    assert.equal(
      leaked.reduce((sum, [, bytes]) => sum + bytes, 0),
      10 * bytesEachStep,
    );
    assert.deepEqual(leaked[0], [String.raw`leaked_bytes{file="/project/a \"b\"\\\n} 1\n<i>.js",line="300"}`, 12_000]);
    assert.ok(Object.keys(metrics).length < 40);
    // Two steps a second.
    assert.ok(
      Math.abs(metrics.seconds_left / (999_000_000 / (2 * bytesEachStep)) - 1) < 0.01,
      `${metrics.seconds_left}`,
    );
    const { body } = await ask(watch.url);
    assert.match(body, /\+2\.34 KiB a second, about 46 minutes left at that rate/);
    assert.ok(!body.includes('<i>.js'));
    utimesSync(run.file, 0, Date.now() / 1000 - 600);
    await reaches(watch.url, 'seconds_left', undefined);
  });
});

test('run --watch leaves the program its output, its descriptors and its exit code', () => {
  const program = "console.log(fs.readdirSync('/proc/self/fd').length); process.exitCode = 3";
  const [plain, watched] = [[], ['--watch']].map((own) => cli(['run', ...own, '--', 'node', '-e', program]));
  assert.deepEqual([watched.status, watched.stdout], [3, plain.stdout]);
  assert.match(watched.stderr, /^tfjs-memlab: watching at http:\/\/127\.0\.0\.1:\d+\/\n/);
});

test('models that a running program may be caching are only growing', () => {
  const isAccused = (evidence, isRunning = true) => {
    const finding = { verdict: 'leak', cause: 'model', growth: {}, evidence: { lost: 0, checked: 0, ...evidence } };
    const { leaks, growing } = runningVerdict({ findings: [finding] }, isRunning);
    assert.equal(leaks.length + growing.length, 1);
    return leaks.length === 1;
  };
  assert.deepEqual([isAccused({ occasions: 20 }), isAccused({ occasions: 500, checked: 9 })], [false, false]);
  assert.ok(isAccused({ occasions: 20, checked: 9, lost: 9 }) && isAccused({ occasions: 500 }));
  assert.ok(isAccused({ occasions: 20 }, false));
});

test('what cannot be watched gets a quick error that names the cause', () => {
  const dir = project({ 'other/memprofile.capture': 'something else\n' });
  writingRun(path.join(dir, 'runs', 'first'));
  const cases = [
    [['watch', 'missing'], /missing: there is no such folder/],
    [['watch', 'runs'], /runs: this folder holds runs in folders of their own\. Name one, such as runs.first/],
    [['watch', 'runs/first/memprofile.capture'], /this is a file, and watch takes a run's folder, such as runs.first/],
    [['watch', 'other'], /other.memprofile\.capture: /],
    [['watch', '--port', '65536', 'runs/first'], /"65536" is not a port/],
    [['watch', '--host', '', 'runs/first'], /--host needs an address/],
    [['run', '--port', '0', '--', 'node'], /go with --watch/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = cli(args, { cwd: dir });
    assert.deepEqual([status, stderr.trimEnd().split('\n').length], [2, 1], stderr);
    assert.match(stderr, message);
  }
});

test('beyond loopback, any address is served, and still no foreign name', () => {
  const served = ['192.0.2.1:7466', '[2001:db8::1]', 'given.test', 'foreign.test', '', undefined].map((host) =>
    isOwnHost(host, '0.0.0.0', ['0.0.0.0', 'given.test']),
  );
  assert.deepEqual(served, [true, true, true, false, false, false]);
});
