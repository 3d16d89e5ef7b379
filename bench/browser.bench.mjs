// What a frame of a camera loop costs under `run`, under `leaks` and under tf.profile(), against a plain one.
import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { copyPages, inPlainTab } from '../scripts/page-site.mjs';
import { cliPath, median, newFolder, ROUNDS, withSpread } from './support/measure.mjs';

const site = copyPages(realpathSync(newFolder()));

async function profiled(page, ...command) {
  const args = [cliPath, ...command, '--output-dir', newFolder(), path.join(site, page)];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

for (const backend of ['webgl', 'webgpu']) {
  const page = (turn) => `camera-loop.html?backend=${backend}&turn=${turn}`;
  const variants = {
    plain: () => inPlainTab(site, page(0)),
    run: () => profiled(page(1), 'run'),
    leaks: () => profiled(page(2), 'leaks', '--output', path.join(newFolder(), 'leaks.txt')),
    'tf.profile()': () => inPlainTab(site, `${page(3)}&tf-profile`),
  };
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const costs = Object.entries(variants).map(async ([name, run]) => [name, await run()]);
    rounds.push(Object.fromEntries(await Promise.all(costs)));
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
