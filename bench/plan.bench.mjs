// Times `tfjs-memlab plan` on a U-Net of 31M parameters and 512x512 images, against a process that only loads TF.js.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { formatBytes } from '../dist/src/core/units.js';
import { fixtures, root } from '../scripts/shell.mjs';

const REPEATS = 3;
const PLAN = [path.join(root, 'dist', 'src', 'cli', 'main.js'), 'plan', '--format', 'json'];
const UNET = ['plan/train.cjs', '--model', 'unet', '--width', '64', '--size', '512', '--batch-size', '{batch}'];

const dir = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-bench-'));
const [meter, log] = [path.join(dir, 'meter.cjs'), path.join(dir, 'usage')];
writeFileSync(
  meter,
  `process.on('exit', () => require('fs').appendFileSync(${JSON.stringify(log)}, JSON.stringify(process.resourceUsage()) + '\\n'))`,
);

/** The command's process ends last. Its memory is added to that of the largest script that it ran. */
function measure(args) {
  writeFileSync(log, '');
  const env = { ...process.env, NODE_OPTIONS: `--require ${JSON.stringify(meter)}` };
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: fixtures, env, encoding: 'utf8' });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(stderr);
  const usages = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const cpuSeconds = usages.reduce((sum, usage) => sum + usage.userCPUTime + usage.systemCPUTime, 0) / 1e6;
  const [own, ...scripts] = usages.map(({ maxRSS }) => 1024 * maxRSS).reverse();
  return { seconds, cpuSeconds, bytes: own + Math.max(0, ...scripts), stdout };
}

function best(args) {
  return Array.from({ length: REPEATS }, () => measure(args)).sort((a, b) => a.seconds - b.seconds)[0];
}

console.log(`plan of a 31M-parameter U-Net on 512x512 images: the whole command, best of ${REPEATS}`);
try {
  const bare = best(['-e', "require('@tensorflow/tfjs-node-gpu').scalar(1)"]);
  console.log(`${'loading TF.js alone'.padEnd(24)} ${bare.seconds.toFixed(2)} s, ${formatBytes(bare.bytes)}`);
  for (const [name, args] of [
    ['batch 16', ['--batch', '16']],
    ['the search for 8 GiB', ['--memory', '8GiB']],
    ['the search for 80 GiB', ['--memory', '80GiB']],
  ]) {
    const { seconds, cpuSeconds, bytes, stdout } = best([...PLAN, ...args, ...UNET]);
    const { points, peakBytes } = JSON.parse(stdout);
    const time = `${seconds.toFixed(2)} s (${(seconds / bare.seconds).toFixed(1)} times that; ${cpuSeconds.toFixed(2)} s of CPU)`;
    const traced = `${points.length} traced, a peak of ${formatBytes(peakBytes)}`;
    console.log(`${name.padEnd(24)} ${time}, ${formatBytes(bytes - bare.bytes)} more; ${traced}`);
  }
} finally {
  rmSync(dir, { recursive: true });
}
