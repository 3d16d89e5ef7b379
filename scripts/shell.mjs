// Runs the programs that set-up needs. Dependency-free: it works before `npm ci`.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
export const fixtures = path.join(root, 'fixtures');

/** Large downloads live outside the checkout, so that every clone shares them. */
export const toolsDir = path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'tfjs-memlab-dev');

/** Runs a command with its output on stderr, and says whether it succeeded. */
export function succeeds(command, args, options = {}) {
  const shell = process.platform === 'win32' && command === 'npm';
  return spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], shell, ...options }).status === 0;
}

export function run(command, args, options) {
  if (succeeds(command, args, options)) return;
  console.error(`Failed: ${command} ${args.join(' ')}`);
  process.exit(1);
}

export function isOnPath(command) {
  return (process.env.PATH ?? '').split(path.delimiter).some((dir) => existsSync(path.join(dir, command)));
}

/** Installs conda-forge packages once. Returns their prefix, or null where they cannot be had. */
export function condaPrefix(name, packages, flags = []) {
  const prefix = path.join(toolsDir, name);
  if (existsSync(path.join(prefix, 'conda-meta', 'history'))) return prefix;
  if (!isOnPath('micromamba')) return null;
  console.error(`Installing ${packages.join(', ')} from conda-forge`);
  const args = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...flags, ...packages];
  return succeeds('micromamba', args) ? prefix : null;
}

/** Installs Debian packages, where this is root on such a system. Says whether it did. */
export function aptInstall(packages) {
  if (process.getuid?.() !== 0 || !isOnPath('apt-get')) return false;
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  const args = ['install', '-y', '-qq', '--no-install-recommends', ...packages];
  return succeeds('apt-get', ['update', '-qq']) && succeeds('apt-get', args, options);
}
