// Runs programs on native TensorFlow side by side, since one that fails under BFC first waits ten idle seconds.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { bindingLoads } from '../../scripts/binding.mjs';
import { packageDir } from '../../scripts/test-tools/tensorflow-2.9.mjs';
import { cliPath, environment, fixtures, project, report } from '../support/programs.js';

export const MIB = 2 ** 20;
/** `floats(n)` is a tensor of `n` MiB that TensorFlow makes itself. The program's own lines begin at line 2. */
export const PRELUDE =
  "const tf = require(process.env.TFJS ?? '@tensorflow/tfjs-node-gpu'); const floats = (n) => tf.fill([n, 262144], 1);";

/** Options for a test on TensorFlow 2.9.1, and the environment that makes PRELUDE load it. */
export const onTf29 = { skip: !bindingLoads(packageDir) && 'TensorFlow 2.9.1 is not set up' };
export const TF29 = { TFJS: packageDir, NODE_PATH: path.join(fixtures, 'node_modules') };

/** `shell` is a command line to run the program with, where `program.cjs` is its file. */
export function profile(source, { limit, shell, env, files } = {}) {
  const dir = project({ 'program.cjs': source, ...files });
  const out = path.join(dir, 'out');
  const program = shell ? ['--', 'sh', '-c', shell] : ['program.cjs'];
  const args = [cliPath, 'run', '--output-dir', out, ...(limit ? ['--memory-limit', limit] : []), ...program];
  const options = { cwd: dir, env: environment({ TF_ENABLE_ONEDNN_OPTS: '0', ...env }) };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      const at = (label) => report(out, '--snapshot', label).snapshot.devices;
      // The summary wraps its sentences.
      resolve({ dir, out, status: error?.code ?? 0, stdout, stderr, said: stderr.replace(/\s+/g, ' '), at });
    });
  });
}

/** The bytes of the parts whose cause matches. */
export function partOf(parts, cause) {
  return parts.filter((part) => cause.test(part.cause)).reduce((sum, { bytes }) => sum + bytes, 0);
}
