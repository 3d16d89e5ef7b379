// Joins the modules that a program loads into a few files, since Node takes a millisecond or two for each.
// An entry point needs only its place in `exports` of package.json: each file named there is made from its source.
// The other bundles are listed in src/node/package-paths.ts.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { BUNDLES } from '../dist/src/node/package-paths.js';
import { root } from './shell.mjs';

/** Gives each module the `import.meta.url` that it has outside the bundle, so that the paths it counts from there hold. */
function keepModuleUrls(outfile) {
  return {
    name: 'keep-module-urls',
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path: source }) => {
        const compiled = path.join(root, 'dist', path.relative(root, source)).replace(/\.ts$/, '.js');
        const fromBundle = JSON.stringify(path.relative(path.dirname(outfile), compiled).replaceAll(path.sep, '/'));
        const contents = readFileSync(source, 'utf8').replaceAll('import.meta.url', `moduleUrl(${fromBundle})`);
        return { contents, loader: 'ts' };
      });
    },
  };
}

const BANNERS = {
  esm: 'const moduleUrl = (file) => new URL(file, import.meta.url).href;',
  cjs: `'use strict';\nconst moduleUrl = (file) => new URL(file, require('node:url').pathToFileURL(__filename)).href;`,
};

function bundle(file) {
  const outfile = path.resolve(root, file);
  const format = file.endsWith('.cjs') ? 'cjs' : 'esm';
  return build({
    absWorkingDir: root,
    entryPoints: [path.relative(path.join(root, 'dist'), outfile).replace(/(\.bundle)?\.c?js$/, '.ts')],
    outfile,
    format,
    bundle: true,
    packages: 'external',
    platform: 'node',
    target: 'node20',
    banner: { js: BANNERS[format] },
    plugins: [keepModuleUrls(outfile)],
  });
}

function filesIn(target) {
  return typeof target === 'string' ? [target] : Object.values(target).flatMap(filesIn);
}

// bundle-browser.mjs makes those that run in a page.
const { exports } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
const exported = filesIn(exports).filter((file) => !file.includes('/browser/'));
await Promise.all([...exported.filter((file) => /\.c?js$/.test(file)), ...Object.values(BUNDLES)].map(bundle));
for (const file of exported.filter((name) => name.endsWith('.d.cts'))) {
  writeFileSync(path.join(root, file), `export * from './${path.basename(file, '.d.cts')}.js';\n`);
}
