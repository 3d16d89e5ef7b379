// Holds plan's promise against the stand-in card, for each kind of model, work and pool. `npm test` sets the card up.
// usage: node bench/card.bench.mjs [MODEL...]

import { MODELS, stepsOf, tryPromise } from '../test/gpu/promises.js';
import { onCard } from '../test/support/card.js';

const POOLS_GIB = [1, 6, 22];
const say = (runs) => (runs === null ? '-' : runs ? 'runs' : 'fails');

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MODELS);

if (onCard.skip) console.log(`Skipped: ${onCard.skip}`);
for (const model of onCard.skip ? [] : chosen) {
  for (const work of ['train', 'predict']) {
    const trials = await Promise.all(POOLS_GIB.map((pool) => tryPromise(stepsOf(model, work), 1024 * pool)));
    for (const [at, { batch, share, promised, withWorkspace, larger }] of trials.entries()) {
      const pool = POOLS_GIB[at];
      const lead = `${model} ${work} in ${pool} GiB: batch ${batch}, tensors ${(100 * share).toFixed(0)}%`;
      console.log(
        `${lead.padEnd(60)} ${say(promised)}; with the workspace ${say(withWorkspace)}; 1.6 times ${say(larger)}`,
      );
      if (!promised || withWorkspace === false || (larger && pool > 1)) process.exitCode = 1;
    }
  }
}
