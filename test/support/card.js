// Runs programs on the stand-in card, side by side, since one that runs out of memory first waits ten idle seconds.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { cardDir, cardEnvironment, cardModules, isInstalled } from '../../scripts/test-tools/stand-in-card.mjs';
import { cliPath, environment, fixtures, project } from './programs.js';

export const MIB = 2 ** 20;
/** Options for a test on the card. */
export const onCard = { skip: !isInstalled() && 'the stand-in card is not set up' };
/** `floats(n)` is a tensor of `n` MiB. The program's own lines begin at line 2. */
export const PRELUDE =
  "const tf = require('@tensorflow/tfjs-node-gpu'); const floats = (n) => tf.fill([n, 262144], 1);";

/** A new folder that holds `files` and those of fixtures/plan, and whose tfjs-node-gpu is the card's. */
export function cardProject(files = {}) {
  const dir = path.join(
    project(Object.fromEntries(Object.entries(files).map(([name, text]) => [`app/${name}`, text]))),
    'app',
  );
  cpSync(path.join(fixtures, 'plan'), dir, { recursive: true });
  symlinkSync(cardModules, path.join(dir, 'node_modules'));
  return dir;
}

/** The variable that makes TensorFlow's pool this many MiB. It leaves less aside on a small card. */
export function poolOf(mebibytes) {
  return { CARD_MIB: String(mebibytes + 600 + (mebibytes < 1800 ? 225 : 1536)) };
}

/** The variables of a machine that has only those of NVIDIA's libraries that `has` accepts, and a function to add one. */
export function withLibraries(has) {
  const dir = path.join(project(), 'libraries');
  mkdirSync(dir);
  const add = (name) => symlinkSync(path.join(cardDir, name), path.join(dir, name));
  for (const name of readdirSync(cardDir)) if (name.startsWith('lib') && has(name)) add(name);
  return { env: cardEnvironment(dir), add };
}

export function nodeOnCard(args, cwd, env) {
  const options = { cwd, env: environment({ ...cardEnvironment(), ...env }), maxBuffer: 2 ** 28, timeout: 300_000 };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      // Reports wrap their sentences.
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr, said: stderr.replace(/\s+/g, ' ') });
    });
  });
}

export function cliOnCard(args, cwd, env) {
  return nodeOnCard([cliPath, ...args], cwd, env);
}

/** Profiles PRELUDE and `source`, or a script of fixtures/plan with its arguments. `out` is the output folder. */
export async function profileOnCard(source, env) {
  const isSource = typeof source === 'string';
  const dir = cardProject(isSource ? { 'program.cjs': `${PRELUDE}\n${source}` } : {});
  const out = path.join(dir, 'out');
  return {
    out,
    ...(await cliOnCard(['run', '--output-dir', out, ...(isSource ? ['program.cjs'] : source)], dir, env)),
  };
}
