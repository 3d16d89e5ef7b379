// Joins the modules that a profiled process loads into two files, since Node takes about a millisecond for each.
import path from 'node:path';
import { buildSync } from 'esbuild';
import { root } from './shell.mjs';

const folder = path.join(root, 'dist', 'src', 'node');

// Each lies beside its entry, so that paths from `import.meta.url` hold for any module one folder below `src`.
buildSync({
  entryPoints: ['profiler', 'reporting'].map((name) => ({
    in: path.join(folder, `${name}.js`),
    out: `${name}.bundle`,
  })),
  absWorkingDir: root,
  outdir: folder,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
});
