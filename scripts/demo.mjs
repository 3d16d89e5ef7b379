// Profiles the fixture CNN, as `npm start`.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { bindingLoads } from './binding.mjs';
import { fixtures, root } from './shell.mjs';

const args = [path.join('fixtures', 'cnn.mjs'), '--profile', '1'];
if (!bindingLoads(path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs-node-gpu'))) {
  console.error('Native TensorFlow is not set up, so the demo trains a small batch on the pure-JS backend.');
  args.push('--pure-js', '--batch-size', '2', '--steps', '3');
}
args.push(...process.argv.slice(2));
console.error(`node ${args.join(' ')}`);
const env = { TF_CPP_MIN_LOG_LEVEL: '2', ...process.env };
process.exit(spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit', env }).status ?? 1);
