// Training time under the profiler and under tf.profile(), as ratios to an unprofiled run.
// usage: node bench/overhead.bench.mjs [WORKLOAD...]
import { fileURLToPath } from 'node:url';
import { median, newFolder, ROUNDS, runNode, withSpread, workload } from './support/measure.mjs';
import { runInTurns } from './support/turns.mjs';

const TARGET_MS = 5000;
/** With the steps of a trial run, from which the steps for about 5 s are worked out. */
const WORKLOADS = {
  'tiny-mlp': 300,
  lstm: 12,
  convnet: 15,
  'hand-loop': 500,
  'fit-dataset': 400,
  'predict-loop': 3000,
  'changing-shapes': 500,
};
const underTfProfile = fileURLToPath(new URL('./support/under-tf-profile.cjs', import.meta.url));
const chosen = process.argv.slice(2);

console.log('Training time as a ratio to an unprofiled run: median (lowest to highest)');
for (const [name, trialSteps] of Object.entries(WORKLOADS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const script = workload(`${name}.cjs`);
  let steps = trialSteps;
  for (let trial = 0; trial < 3; trial++) {
    steps = Math.round((steps * TARGET_MS) / runNode([script, String(steps)]).printed.trainMs);
  }
  const args = [script, String(steps)];
  const rounds = [];
  while (rounds.length < ROUNDS) {
    const ours = ['--require', 'tfjs-memlab/register', ...args, '--profile', '1', '--profile-dir', newFolder()];
    rounds.push(await runInTurns({ plain: args, ours, theirs: ['--require', underTfProfile, ...args] }));
  }
  if (rounds.some(({ plain, ours }) => plain.loss !== ours.loss))
    throw new Error(`${name}: the profiler changed the loss`);
  const ratios = (variant) => withSpread(rounds.map((round) => round[variant].trainMs / round.plain.trainMs));
  const seconds = (median(rounds.map(({ plain }) => plain.trainMs)) / 1000).toFixed(1);
  console.log(
    `${name.padEnd(13)} tfjs-memlab ${ratios('ours')}   tf.profile() ${ratios('theirs')}   ${steps} steps in ${seconds} s`,
  );
}
