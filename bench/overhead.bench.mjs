// Training time under the profiler and under tf.profile(), as ratios to an unprofiled run.
// usage: node bench/overhead.bench.mjs [RUN...]
import { fileURLToPath } from 'node:url';
import { median, newFolder, ROUNDS, runNode, withSpread, workload } from './support/measure.mjs';
import { runInTurns } from './support/turns.mjs';

/** `trialSteps` are those of a first run, from which the steps for about `seconds` are worked out. */
const RUNS = {
  'tiny-mlp': { trialSteps: 300 },
  lstm: { trialSteps: 12 },
  // The two profilers are closer here than like rounds are.
  convnet: { trialSteps: 15, rounds: 3 * ROUNDS },
  'convnet-long': { file: 'convnet', trialSteps: 15, seconds: 30 },
  'hand-loop': { trialSteps: 500 },
  'fit-dataset': { trialSteps: 400 },
  'predict-loop': { trialSteps: 3000 },
  'changing-shapes': { trialSteps: 500 },
};
const TRIAL_SECONDS = 5;
const underTfProfile = fileURLToPath(new URL('./support/under-tf-profile.cjs', import.meta.url));
const chosen = process.argv.slice(2);

function stepsFor(script, trialSteps, seconds) {
  let steps = trialSteps;
  for (const wanted of [TRIAL_SECONDS, TRIAL_SECONDS, seconds]) {
    steps = Math.round((steps * wanted * 1000) / runNode([script, String(steps)]).printed.trainMs);
  }
  return steps;
}

console.log('Training time as a ratio to an unprofiled run: median (lowest to highest)');
for (const [name, { file = name, trialSteps, seconds = 5, rounds = ROUNDS }] of Object.entries(RUNS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const script = workload(`${file}.cjs`);
  const steps = stepsFor(script, trialSteps, seconds);
  const args = [script, String(steps)];
  const results = [];
  while (results.length < rounds) {
    const ours = ['--require', 'tfjs-memlab/register', ...args, '--profile', '1', '--profile-dir', newFolder()];
    results.push(await runInTurns({ plain: args, ours, theirs: ['--require', underTfProfile, ...args] }));
  }
  if (results.some(({ plain, ours }) => plain.loss !== ours.loss))
    throw new Error(`${name}: the profiler changed the loss`);
  const ratios = (variant) => withSpread(results.map((round) => round[variant].trainMs / round.plain.trainMs));
  const wins = results.filter(({ ours, theirs }) => ours.trainMs < theirs.trainMs).length;
  const took = (median(results.map(({ plain }) => plain.trainMs)) / 1000).toFixed(1);
  console.log(
    `${name.padEnd(15)} tfjs-memlab ${ratios('ours')}   tf.profile() ${ratios('theirs')}   ` +
      `cheaper in ${wins} of ${rounds} rounds   ${steps} steps in ${took} s`,
  );
}
