// Runs fresh processes in turns, one at a time. A shared machine's speed drifts by a third within seconds, which
// swamps runs made one after another, and falls on these alike.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { fixtures } from '../../scripts/shell.mjs';
import { newFolder, printedBy, shuffled } from './measure.mjs';

const TURN_MS = 50;
const ownClock = path.join(newFolder(), 'own-clock.so');
const ownClockSource = fileURLToPath(new URL('./own-clock.c', import.meta.url));
execFileSync('cc', ['-O2', '-shared', '-fPIC', '-o', ownClock, ownClockSource, '-ldl']);
const running = new Set();
// A stopped process would otherwise outlast an interrupted benchmark.
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});
process.on('SIGINT', () => process.exit(130));

function startStopped(args) {
  const file = path.join(newFolder(), 'clock');
  const clock = openSync(file, 'w');
  const stoppedNs = new BigInt64Array(1);
  writeSync(clock, stoppedNs, 0, 8, 0);
  const env = { ...process.env, TF_CPP_MIN_LOG_LEVEL: '3', BENCH_CLOCK: file, LD_PRELOAD: ownClock };
  const child = spawn(process.execPath, args, { cwd: fixtures, env });
  child.kill('SIGSTOP');
  running.add(child);
  let stoppedAt = process.hrtime.bigint();
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return {
    isRunning: () => child.exitCode === null && child.signalCode === null,
    async takeTurn() {
      stoppedNs[0] += process.hrtime.bigint() - stoppedAt;
      writeSync(clock, stoppedNs, 0, 8, 0);
      child.kill('SIGCONT');
      await sleep(TURN_MS);
      child.kill('SIGSTOP');
      stoppedAt = process.hrtime.bigint();
    },
    async printed() {
      const [stdout, stderr, [status]] = await ended;
      running.delete(child);
      closeSync(clock);
      return printedBy(args, { status, stdout, stderr });
    },
  };
}

/** Takes Node's arguments by name, and gives what each process printed. */
export async function runInTurns(variants) {
  const runs = Object.entries(variants).map(([name, args]) => ({ name, ...startStopped(args) }));
  for (let left = runs; left.length > 0; left = runs.filter((run) => run.isRunning())) {
    for (const run of shuffled(left)) await run.takeTurn();
  }
  return Object.fromEntries(await Promise.all(runs.map(async (run) => [run.name, await run.printed()])));
}
