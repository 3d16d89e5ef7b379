// Runs every test file, or those whose path holds one of the arguments.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { root } from './shell.mjs';

const filters = process.argv.slice(2);
const files = readdirSync(path.join(root, 'test'), { recursive: true })
  .map((file) => path.join('test', file))
  .filter((file) => file.endsWith('.test.js') && (filters.length === 0 || filters.some((part) => file.includes(part))))
  .sort();
if (files.length === 0) throw new Error(`No test file matches ${filters.join(', ')}`);
const args = ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files];
process.exit(spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' }).status ?? 1);
