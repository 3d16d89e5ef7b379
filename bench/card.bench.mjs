// Holds plan's promise against the stand-in card, for each kind of model, work and pool. `npm test` sets the card up.
// usage: node bench/card.bench.mjs [MODEL...]
import { MODELS, stepsOf, tryPromise } from '../test/gpu/promises.js';
import { onCard } from '../test/support/card.js';

const POOLS_GIB = [1, 6, 22];
const TRIALS = [
  ...['train', 'predict'].flatMap((work) => POOLS_GIB.map((pool) => ({ work, pool, savesMemory: false }))),
  { work: 'train', pool: 6, savesMemory: true },
];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MODELS);
const say = (runs) => (runs === null ? '-' : runs ? 'runs' : 'fails');

if (onCard.skip) console.log(`Skipped: ${onCard.skip}`);
for (const model of onCard.skip ? [] : chosen) {
  for (const { work, pool, savesMemory } of TRIALS) {
    const { batch, share, promised, withWorkspace, larger } = await tryPromise(stepsOf(model, work), 1024 * pool, {
      savesMemory,
    });
    const lead = `${model} ${work}${savesMemory ? ' with the saver' : ''} in ${pool} GiB: batch ${batch}, tensors ${(100 * share).toFixed(0)}%`;
    console.log(
      `${lead.padEnd(68)} ${say(promised)}; with the workspace ${say(withWorkspace)}; 1.6 times ${say(larger)}`,
    );
    if (!promised || withWorkspace === false || (larger && pool > 1)) process.exitCode = 1;
  }
}
