// Bundles the script and the style of memprofile.html, which each page then carries inside it.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { root } from './shell.mjs';

const licenses = ['uplot', 'morphdom'].map(
  (name) => `/* Includes ${name}.\n${readFileSync(path.join(root, 'node_modules', name, 'LICENSE'), 'utf8')}*/`,
);

buildSync({
  absWorkingDir: path.join(root, 'reporters', 'html', 'browser'),
  entryPoints: [
    { in: 'main.ts', out: 'bundle' },
    { in: 'page.css', out: 'bundle' },
  ],
  outdir: path.join(root, 'dist', 'reporters', 'html'),
  bundle: true,
  minify: true,
  target: 'es2022',
  banner: { js: licenses.join('\n') },
});
