import { chmodSync } from 'node:fs';
import path from 'node:path';
import { root, run } from './shell.mjs';

run(process.execPath, [path.join(root, 'node_modules', 'typescript', 'bin', 'tsc')]);
run(process.execPath, ['scripts/bundle-page.mjs']);
run(process.execPath, ['scripts/bundle-package.mjs']);
run(process.execPath, ['scripts/bundle-browser.mjs']);
chmodSync(path.join(root, 'dist', 'src', 'cli', 'main.js'), 0o755);
