// What the memory saver takes off a GPU's peak in a page, by the page's own meter, and whether any weight differs.
import { realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { formatBytes } from '../dist/src/core/units.js';
import { copyPages, inPlainTab } from '../scripts/page-site.mjs';
import { fixtures } from '../scripts/shell.mjs';
import { newFolder } from './support/measure.mjs';

/** The batches are small enough for a GPU in software. */
const BATCHES = { cnn: 8, resnet: 2, 'wide-mlp': 4 };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BATCHES);
const site = copyPages(realpathSync(newFolder()));
const models = path.join(fixtures, 'saver');
const pageHarness = {
  name: 'page-harness',
  setup: (bundler) => bundler.onResolve({ filter: /harness/ }, () => ({ path: path.join(models, 'page-harness.cjs') })),
};
const tags = ['tf.min.js', 'tf-backend-webgpu.min.js', 'meter.js', 'model.js'].map(
  (file) => `<script src="${file}"></script>`,
);
writeFileSync(path.join(site, 'model.html'), `<!doctype html>${tags.join('')}`);

async function train(model, backend, imports) {
  const contents = [...imports, `./${model}.cjs`].map((name) => `import '${name}';`).join('');
  await build({
    stdin: { contents, resolveDir: models },
    outfile: path.join(site, 'model.js'),
    bundle: true,
    plugins: [pageHarness],
  });
  return inPlainTab(site, `model.html?backend=${backend}&batch=${BATCHES[model]}`);
}

for (const model of chosen) {
  for (const backend of ['webgl', 'webgpu']) {
    const plain = await train(model, backend, []);
    const saved = await train(model, backend, ['tfjs-memlab/save-memory']);
    const [before, after] = [plain, saved].map(({ end }) => end.gpu.peakBytes);
    let weights = 'the same weights';
    // WebGPU sums a long matrix product with atomics, in an order that differs from run to run.
    if (plain.weightsHash !== saved.weightsHash) {
      const again = await train(model, backend, []);
      weights =
        again.weightsHash === plain.weightsHash ? 'OTHER WEIGHTS' : 'weights that differ between plain runs too';
    }
    console.log(
      `${model}, batch ${BATCHES[model]}, ${backend}: ${formatBytes(before)} to ${formatBytes(after)} (${(after / before).toFixed(2)}), ${weights}`,
    );
  }
}
