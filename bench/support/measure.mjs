// Runs fresh processes in shuffled rounds, and sums up their ratios.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fixtures, root } from '../../scripts/shell.mjs';

export const cliPath = path.join(root, 'dist', 'src', 'cli', 'main.js');
export const workload = (name) => path.join(fixtures, 'workloads', name);
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 7);

const scratch = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function newFolder() {
  return mkdtempSync(path.join(scratch, 'run-'));
}

/** The JSON on the last line of a process's output, if it is JSON. */
export function printedBy(args, { status, stdout, stderr }) {
  if (status !== 0) throw new Error(`node ${args.join(' ')} exited ${status}\n${stderr}`);
  const lastLine = stdout.trimEnd().split('\n').at(-1);
  return lastLine.startsWith('{') ? JSON.parse(lastLine) : null;
}

export function runNode(args) {
  const start = performance.now();
  const env = { ...process.env, TF_CPP_MIN_LOG_LEVEL: '3' };
  const ended = spawnSync(process.execPath, args, {
    cwd: fixtures,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  return { wallMs: performance.now() - start, printed: printedBy(args, ended) };
}

export function runProfiled(args, folder = newFolder()) {
  return runNode([cliPath, 'run', '--output-dir', folder, ...args]);
}

export function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

/** Each round runs every variant once, in a new order, so that drift in the machine falls on all alike. */
export function shuffledRounds(variants, rounds = ROUNDS) {
  const round = () => Object.fromEntries(shuffled(Object.entries(variants)).map(([name, run]) => [name, run()]));
  return Array.from({ length: rounds }, round);
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** `1.04 (0.98 to 1.11)`: the median, the lowest and the highest. */
export function withSpread(values, digits = 2) {
  const [middle, low, high] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle} (${low} to ${high})`;
}
