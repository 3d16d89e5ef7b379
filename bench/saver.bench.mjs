// The memory saver's peak and time against a plain run: `node bench/saver.bench.mjs [MODEL...]`. Linux only.
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { fixtures, root } from '../scripts/shell.mjs';
import { median, runNode, withSpread } from './support/measure.mjs';
import { runInTurns } from './support/turns.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
/** Each model's timed steps, and its targets: the peak's fall, and the most CPU time. */
const MODELS = {
  'unet-bn': [5, 4.5, 1.15],
  resnet: [5, 4.5, 1.15],
  transformer: [5, 4.5, 1.15],
  lstm: [5, 4.5, 1.5],
  cnn: [5, 2.3, 1],
  'wide-mlp': [5, 2.3, 1],
  'tiny-mlp': [1000, null, 1.25],
};
const saver = ['--import', pathToFileURL(path.join(root, 'dist', 'src', 'save-memory.js')).href];

async function withEnv(env, work) {
  Object.assign(process.env, env);
  try {
    return await work();
  } finally {
    for (const name in env) delete process.env[name];
  }
}

function fall(pairs, figure) {
  for (const { plain, saved } of pairs) {
    if (plain.weightsHash !== saved.weightsHash || plain.loss !== saved.loss) throw new Error('the results differ');
  }
  const [plain, saved] = ['plain', 'saved'].map((run) => median(pairs.map((pair) => pair[run][figure])) / 2 ** 20);
  return `${plain.toFixed(0)} to ${saved.toFixed(0)} MiB, ${(plain / saved).toFixed(1)}×`;
}

const rows = {};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MODELS)) {
  const [steps, peakTarget, timeTarget] = MODELS[name];
  const model = path.join(fixtures, 'saver', `${name}.cjs`);
  const variants = { plain: [model], saved: [...saver, model] };
  // glibc then gives every large block back at once, so the rise in resident memory is the tensors' own.
  const exact = await withEnv({ MALLOC_MMAP_THRESHOLD_: '65536' }, () => ({
    plain: runNode(variants.plain).printed,
    saved: runNode(variants.saved).printed,
  }));
  const usual = [];
  while (usual.length < ROUNDS) usual.push(await withEnv({ STEPS: steps }, () => runInTurns(variants)));
  rows[name] = {
    peak: peakTarget ? `${fall([exact], 'rssRise')} (target ${peakTarget}×)` : '',
    'with the usual malloc': fall(usual, 'rssRise'),
    'the whole process': fall(usual, 'peakRss'),
    'CPU time': `${withSpread(usual.map(({ plain, saved }) => saved.trainCpuMs / plain.trainCpuMs))}, target ${timeTarget}`,
  };
}
console.table(rows);
