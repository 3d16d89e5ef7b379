// Bundles what runs in a page: `tfjs-memlab/browser` as a module and for a script tag, the memory saver, and the script
// that `run` injects. A file's name begins with the package's, by which its frames are left out of call stacks.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { INJECTED_SCRIPT } from '../dist/src/node/package-paths.js';
import { root } from './shell.mjs';

/** src/browser/left-out.ts says why an app needs none of these. */
const LEFT_OUT = [
  'tracker/repeats/repeats',
  'tracker/hooks/native-backend',
  'tracker/leaks/gc-watch',
  'tracker/savings/savings-watch',
  'core/savings/analysis',
  'core/oom/analysis',
].map((module) => path.join(root, 'src', `${module}.js`));

const leaveOut = {
  name: 'leave-out',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ resolveDir, path: module }) =>
      LEFT_OUT.includes(path.join(resolveDir, module)) ? { path: path.join(root, 'src/browser/left-out.ts') } : null,
    );
  },
};

const { exports, unpkg } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
const banner = { js: '/*! tfjs-memlab, MIT. Includes @jridgewell/trace-mapping, MIT, (c) Justin Ridgewell. */' };

function bundle(entry, outfile, options) {
  const common = { absWorkingDir: root, bundle: true, minify: true, target: 'es2022', banner };
  return build({ ...common, entryPoints: [`src/${entry}.ts`], outfile, ...options });
}

await Promise.all([
  bundle('browser/injected', INJECTED_SCRIPT, { format: 'iife' }),
  bundle('browser/index', exports['./browser'].default, { format: 'esm', plugins: [leaveOut] }),
  bundle('browser/index', unpkg, { format: 'iife', globalName: 'tfjsMemlab', plugins: [leaveOut] }),
  bundle('saver/start', exports['./save-memory'].browser.default, { format: 'esm', banner: {} }),
]);
