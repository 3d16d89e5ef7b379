// Joins the modules that a program loads into a few files, since Node takes a millisecond or two for each.
import path from 'node:path';
import { buildSync } from 'esbuild';
import { root } from './shell.mjs';

// Each lies where its entry would, so that paths from `import.meta.url` hold for any module as deep as that entry.
const BUNDLES = {
  index: 'index',
  register: 'register',
  'node/profiler': 'node/profiler.bundle',
  'node/reporting': 'node/reporting.bundle',
};

buildSync({
  absWorkingDir: root,
  entryPoints: Object.entries(BUNDLES).map(([entry, out]) => ({ in: `src/${entry}.ts`, out })),
  outdir: path.join('dist', 'src'),
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
});
