import path from 'node:path';
import { installPackages } from '../packages.mjs';
import { fixtures } from '../shell.mjs';

export const name = 'Jest and Vitest';
export const runnersDir = path.join(fixtures, 'runners');

export function install() {
  installPackages(runnersDir);
  return true;
}
