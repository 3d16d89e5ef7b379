// Runs every benchmark, or those that the arguments name: `npm run bench -- overhead scale`.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import path from 'node:path';
import { root, run } from '../scripts/shell.mjs';

const all = readdirSync(path.join(root, 'bench')).flatMap((file) => /^(.*)\.bench\.mjs$/.exec(file)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
console.log(`Node ${process.versions.node}, ${cpus()[0]?.model}`);
for (const name of chosen) {
  if (!all.includes(name)) throw new Error(`There is no benchmark ${name}. There are: ${all.join(', ')}`);
  console.log(`\n${name}`);
  run(process.execPath, [path.join('bench', `${name}.bench.mjs`)], { stdio: 'inherit' });
}
