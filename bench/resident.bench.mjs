// The highest resident memory of a profiled program, against the plain run's. The kernel gives both figures.
// usage: node bench/resident.bench.mjs [NAME...]
import path from 'node:path';
import { root } from '../scripts/shell.mjs';
import { median, newFolder, ROUNDS, runNode, shuffledRounds, withSpread, workload } from './support/measure.mjs';

const PROGRAMS = {
  'decode-20': ['decode-images.cjs', '20', '1280'],
  'decode-80': ['decode-images.cjs', '80', '1280'],
  'tiny-50k': ['tiny-steps.cjs', '50000'],
  'tiny-200k': ['tiny-steps.cjs', '200000'],
  convnet: ['convnet.cjs', '60'],
  lstm: ['lstm.cjs', '20'],
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PROGRAMS);
const meter = ['--require', path.join(root, 'bench', 'support', 'print-peak-rss.cjs')];
const peakMib = (args) => runNode([...meter, ...args]).printed.peakRssBytes / 1024 ** 2;

for (const name of chosen) {
  const [file, ...sizes] = PROGRAMS[name];
  const args = [workload(file), ...sizes];
  const rounds = shuffledRounds(
    {
      plain: () => peakMib(args),
      ours: () => peakMib(['--import', 'tfjs-memlab/register', ...args, '--profile', '1', '--output_dir', newFolder()]),
    },
    Math.min(3, ROUNDS),
  );
  const [plain, ours] = ['plain', 'ours'].map((variant) => rounds.map((round) => round[variant]));
  const target = 1.15 * median(plain) + 50;
  const verdict = `${median(ours) <= target ? 'within' : 'OVER'} ${target.toFixed(0)}`;
  console.log(`${name}: plain ${withSpread(plain, 0)} MiB, profiled ${withSpread(ours, 0)} MiB: ${verdict}`);
}
