import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { run } from './shell.mjs';

/** Installs a folder's packages, unless its lock file is as it was the last time. */
export function installPackages(dir) {
  const lockHash = createHash('sha256')
    .update(readFileSync(path.join(dir, 'package-lock.json')))
    .digest('hex');
  const stamp = path.join(dir, 'node_modules', '.setup-stamp');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lockHash) return;
  run('npm', ['ci', '--ignore-scripts', '--include=dev'], { cwd: dir });
  writeFileSync(stamp, lockHash);
}
