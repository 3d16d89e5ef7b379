// A million live tensors, a million steps, and how the commands' time grows with them.
// usage: node bench/scale.bench.mjs [tensors] [steps]
import { statSync } from 'node:fs';
import path from 'node:path';
import {
  cliPath,
  newFolder,
  ROUNDS,
  runNode,
  runProfiled,
  shuffledRounds,
  withSpread,
  workload,
} from './support/measure.mjs';

const MILLION = 1_000_000;
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ['tensors', 'steps'];
const argsFor = (tensors, steps) => [workload('many-tensors.cjs'), String(tensors), String(steps)];

function profile(tensors, steps) {
  const folder = newFolder();
  return { folder, ...runProfiled(argsFor(tensors, steps), folder).printed };
}

/** Under a small heap limit, so that a command that did not stream would fail. */
function compareCommands(small, large) {
  const output = path.join(newFolder(), 'output');
  for (const [name, ...args] of [
    ['report'],
    ['report', '--by', 'phase'],
    ['report', '--format', 'html'],
    ['diff', '--from', 'step:1', '--to', 'last'],
    ['leaks'],
  ]) {
    const [smallMs, largeMs] = [small, large].map(
      ({ folder }) => runNode(['--max-old-space-size=64', cliPath, name, folder, ...args, '--output', output]).wallMs,
    );
    const seconds = (largeMs / 1000).toFixed(2);
    console.log(
      `  ${[name, ...args].join(' ')}: ${seconds} s, ${(largeMs / smallMs).toFixed(1)} times its time on a tenth`,
    );
  }
}

if (chosen.includes('tensors')) {
  const steps = 20_000;
  const rounds = shuffledRounds(
    {
      plainFew: () => runNode(argsFor(0, steps)).printed,
      plainMany: () => runNode(argsFor(MILLION, steps)).printed,
      few: () => profile(0, steps),
      many: () => profile(MILLION, steps),
    },
    Math.min(3, ROUNDS),
  );
  const figure = (of, digits) => withSpread(rounds.map(of), digits);
  console.log('A million live tensors');
  console.log(`  step time against none: ${figure(({ few, many }) => many.trainMs / few.trainMs)}`);
  console.log(`  the same, unprofiled: ${figure(({ plainFew, plainMany }) => plainMany.trainMs / plainFew.trainMs)}`);
  console.log(
    `  bytes of heap a tensor: ${figure(({ many, plainMany }) => (many.heldBytes - plainMany.heldBytes) / MILLION, 0)}`,
  );
  compareCommands(profile(MILLION / 10, steps), rounds[0].many);
}

if (chosen.includes('steps')) {
  const [small, large] = [profile(0, MILLION / 10), profile(0, MILLION)];
  const captureBytes = ({ folder }) => statSync(path.join(folder, 'memprofile.capture')).size;
  console.log('A million steps');
  console.log(`  growth of the heap over the last 900,000: ${(large.grewBytes / 1024 ** 2).toFixed(1)} MiB`);
  console.log(
    `  bytes of capture a step: ${((captureBytes(large) - captureBytes(small)) / (0.9 * MILLION)).toFixed(0)}`,
  );
  console.log(`  memprofile.txt: ${statSync(path.join(large.folder, 'memprofile.txt')).size} bytes`);
  compareCommands(small, large);
}
