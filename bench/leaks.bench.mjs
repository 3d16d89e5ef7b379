// What `leaks SCRIPT` costs against a plain run, and the usual sizes behind its estimates.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fixtures, root } from '../scripts/shell.mjs';

const ROUNDS = 3;
const cli = path.join(root, 'dist', 'src', 'cli', 'main.js');
const scratch = mkdtempSync(path.join(tmpdir(), 'leaks-bench-'));

function run(args) {
  const start = performance.now();
  const env = { ...process.env, TF_CPP_MIN_LOG_LEVEL: '3' };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: fixtures, encoding: 'utf8', env });
  if (status !== 0) throw new Error(`${args.join(' ')} exited ${status}: ${stderr}`);
  return { wholeMs: performance.now() - start, ...JSON.parse(stdout.split('\n')[0]) };
}

console.log(`leaks SCRIPT against a plain run (the fastest of ${ROUNDS} each; the budget is 3x)`);
for (const name of ['tiny-mlp', 'lstm', 'convnet']) {
  const script = path.join(fixtures, 'workloads', `${name}.cjs`);
  const watched = [cli, 'leaks', '--output-dir', path.join(scratch, name), script];
  const pairs = Array.from({ length: ROUNDS }, () => [run([script]), run(watched)]);
  const fastest = (side, field) => Math.min(...pairs.map((pair) => pair[side][field]));
  const ratio = (field) => `${(fastest(1, field) / fastest(0, field)).toFixed(2)}x`;
  console.log(`  ${name.padEnd(9)} training ${ratio('trainMs')}, whole command ${ratio('wholeMs')}`);
}
rmSync(scratch, { recursive: true });

const ITEMS = {
  'a new seed (native)': ['rss', 'const x = tf.ones([1, 9])', 'tf.multinomial(x, 1, ++n).dispose()'],
  'a disposed tensor in a scope': ['heapUsed', 'tf.engine().startScope()', 'tf.tensor1d([1]).dispose()'],
  'a symbolic apply of 2 layers': [
    'heapUsed',
    'const m = tf.sequential({ layers: [8, 3].map((units) => tf.layers.dense({ units, inputShape: [8] })) })',
    'm.apply(tf.input({ shape: [8] }))',
  ],
};
console.log('Bytes held for each, over 20,000 after as many to warm up');
for (const [name, [gauge, setUp, pass]] of Object.entries(ITEMS)) {
  const source = `const tf = require('@tensorflow/tfjs-node-gpu'); let n = 0; ${setUp};
    const after = () => { for (let i = 0; i < 20000; i++) ${pass}; gc(); return process.memoryUsage().${gauge}; };
    console.log(JSON.stringify({ bytes: (-after() + after()) / 20000 }));`;
  console.log(`  ${name.padEnd(30)} ${Math.round(run(['--expose-gc', '-e', source]).bytes)}`);
}
