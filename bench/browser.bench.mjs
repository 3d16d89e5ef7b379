// What a frame of a camera loop costs under `run`, under `leaks` and under tf.profile(), against a plain one.
import { realpathSync } from 'node:fs';
import path from 'node:path';
import { copyPages, inPlainTab } from '../scripts/page-site.mjs';
import { cliPath, median, newFolder, ROUNDS, runNode, shuffled, withSpread } from './support/measure.mjs';

const site = copyPages(realpathSync(newFolder()));

for (const backend of ['webgl', 'webgpu']) {
  const page = `camera-loop.html?backend=${backend}`;
  const profiled = (...command) =>
    runNode([cliPath, ...command, '--output-dir', newFolder(), path.join(site, page)]).printed;
  const variants = {
    plain: () => inPlainTab(site, page),
    run: () => profiled('run'),
    leaks: () => profiled('leaks', '--output', path.join(newFolder(), 'leaks.txt')),
    'tf.profile()': () => inPlainTab(site, `${page}&tf-profile`),
  };
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const costs = {};
    for (const [name, run] of shuffled(Object.entries(variants))) costs[name] = await run();
    rounds.push(costs);
  }
  const plainMs = (cost) => median(rounds.map(({ plain }) => plain[cost])).toFixed(1);
  console.log(
    `${backend}: a plain frame takes ${plainMs('frameMs')} ms, of which the script ${plainMs('scriptMs')} ms`,
  );
  for (const name of Object.keys(variants).slice(1)) {
    const ratio = (cost) => withSpread(rounds.map((round) => round[name][cost] / round.plain[cost]));
    console.log(`  ${name.padEnd(13)} frame ${ratio('frameMs')}   script alone ${ratio('scriptMs')}`);
  }
}
