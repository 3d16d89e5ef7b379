// Runs the command line and small programs as a user would, in processes of their own.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { bindingLoads } from '../../scripts/binding.mjs';
import { fixtures, root } from '../../scripts/shell.mjs';
import './time-limit.js';

export { fixtures, root };
export const cliPath = path.join(root, 'dist', 'src', 'cli', 'main.js');

const hasNative = bindingLoads(path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs-node-gpu'));
/** Options for a test that needs native TensorFlow. */
export const native = { skip: !hasNative && 'native TensorFlow is not set up' };

const scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-test-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder that holds `files` and resolves the packages of fixtures/. */
export function project(files = {}) {
  const dir = mkdtempSync(path.join(scratch, 'project-'));
  symlinkSync(path.join(fixtures, 'node_modules'), path.join(dir, 'node_modules'), 'junction');
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    writeFileSync(path.join(dir, name), text);
  }
  return dir;
}

/** A user's environment: quiet, and without the test runner's mark. */
export function environment(env) {
  const { NODE_TEST_CONTEXT: _context, ...inherited } = process.env;
  return { ...inherited, TF_CPP_MIN_LOG_LEVEL: '3', ...env };
}

export function node(args, { env, ...options } = {}) {
  return spawnSync(process.execPath, args, {
    cwd: scratch,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    env: environment(env),
    ...options,
  });
}

export function cli(args, options) {
  return node([cliPath, ...args], options);
}

/** The parsed output of `report PATH --format json`. */
export function report(target, ...args) {
  const { status, stdout, stderr } = cli(['report', target, '--format', 'json', ...args]);
  if (status !== 0) throw new Error(`report exited ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

/** Profiles `source` with `run`. `out` is the output folder. */
export function profileSource(source, { runArgs = [], file = 'program.cjs', env } = {}) {
  const dir = project({ [file]: source });
  const out = path.join(dir, 'out');
  return { dir, out, ...cli(['run', '--output-dir', out, ...runArgs, file], { cwd: dir, env }) };
}
