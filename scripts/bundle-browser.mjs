// Bundles what runs in a page: `tfjs-memlab/browser` as a module and for a script tag, the memory saver, and the script
// that `run` injects. A file's name begins with the package's, by which its frames are left out of call stacks.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { minifySync } from 'oxc-minify';
import { INJECTED_SCRIPT } from '../dist/src/node/package-paths.js';
import { root } from './shell.mjs';

/** src/browser/left-out.ts says why an app needs none of these. */
const LEFT_OUT = [
  'tracker/repeats/repeats',
  'tracker/repeats/replay',
  'tracker/hooks/native-backend',
  'tracker/hooks/saved-models',
  'tracker/hooks/finalizers',
  'tracker/buffers/gpu-placement',
  'tracker/leaks/memory-sampler',
  'tracker/oom/passed-sizes',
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
const NOTICE = '/*! tfjs-memlab, MIT. Includes @jridgewell/sourcemap-codec, MIT, (c) Justin Ridgewell. */\n';

/** Oxc's output gzips 3% smaller than esbuild's own. */
async function bundle(entry, outfile, options) {
  const common = { absWorkingDir: root, bundle: true, minify: true, target: 'es2022', write: false };
  const { outputFiles } = await build({ ...common, entryPoints: [`src/${entry}.ts`], ...options });
  const settings = { module: options.format === 'esm', compress: { target: 'es2022', dropDebugger: false } };
  writeFileSync(path.resolve(root, outfile), NOTICE + minifySync(outfile, outputFiles[0].text, settings).code);
}

await Promise.all([
  bundle('browser/injected', INJECTED_SCRIPT, { format: 'iife' }),
  bundle('browser/index', exports['./browser'].default, { format: 'esm', plugins: [leaveOut] }),
  bundle('browser/index', unpkg, { format: 'iife', globalName: 'tfjsMemlab', plugins: [leaveOut] }),
  bundle('saver/start', exports['./save-memory'].browser.default, { format: 'esm' }),
]);
