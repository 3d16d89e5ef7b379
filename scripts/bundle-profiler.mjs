// Joins the modules that a program loads into a few files, since Node takes a millisecond or two for each.
import path from 'node:path';
import { buildSync } from 'esbuild';
import { root } from './shell.mjs';

/** Each lies where its entry would, so that paths from `import.meta.url` hold for any module as deep as that entry. */
function bundle(entries, options) {
  buildSync({
    absWorkingDir: root,
    entryPoints: entries.map((entry) => `src/${entry}.ts`),
    outbase: 'src',
    outdir: path.join('dist', 'src'),
    bundle: true,
    packages: 'external',
    platform: 'node',
    target: 'node20',
    ...options,
  });
}

bundle(['index', 'register'], { format: 'esm' });
// V8 can be given a script's bytecode but not a module's, and Jest cannot `require` a module.
bundle(['node/bundles', 'node/profiler', 'node/reporting'], {
  format: 'cjs',
  outExtension: { '.js': '.bundle.cjs' },
  define: { 'import.meta.url': 'moduleUrl' },
  banner: { js: `'use strict';\nconst moduleUrl = require('node:url').pathToFileURL(__filename).href;` },
});
