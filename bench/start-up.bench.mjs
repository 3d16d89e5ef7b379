// What the profiler adds to a program that is not profiled, and to the start and exit of one that is.
import { runNode, runProfiled, shuffledRounds, withSpread, workload } from './support/measure.mjs';

for (const entry of ['tfjs-memlab/register', 'tfjs-memlab']) {
  for (const [how, load] of [
    ['require', `require('${entry}')`],
    ['import', `await import('${entry}')`],
  ]) {
    // Node's own loader of ES modules is started first where the program would have started it anyway.
    const warm = how === 'import' ? "await import('../scripts/shell.mjs');" : '';
    const program = `(async () => { ${warm} const t = performance.now(); ${load}; console.log(JSON.stringify({ ms: performance.now() - t })); })()`;
    const rounds = shuffledRounds({ run: () => runNode(['-e', program]).printed.ms });
    console.log(
      `${how} ${entry}, not profiling: ${withSpread(
        rounds.map(({ run }) => run),
        1,
      )} ms`,
    );
  }
}

const args = [workload('tiny-mlp.cjs'), '20'];
// The first run proves the route to the allocator, and caches the proof.
runProfiled(args);
const rounds = shuffledRounds({ plain: () => runNode(args), ours: () => runProfiled(args) });
console.log(
  `run, 20 steps of tiny-mlp, added in all: ${withSpread(
    rounds.map(({ plain, ours }) => ours.wallMs - plain.wallMs),
    0,
  )} ms`,
);
