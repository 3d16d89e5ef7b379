// Sets up a fresh clone, and does next to nothing on one that is set up.
// `--tests` adds the programs that only the tests need: each file in test-tools/ installs one.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { installBinding } from './binding.mjs';
import { installPackages } from './packages.mjs';
import { fixtures, root, run } from './shell.mjs';

function reportMissing(what) {
  console.error(`\nCould not set up ${what}.\n`);
  if (process.env.CI === 'true') process.exit(1);
}

installPackages(root);
run(process.execPath, ['scripts/build.mjs']);
installPackages(fixtures);
if (!installBinding(path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs-node-gpu'))) {
  reportMissing('native TensorFlow: the demo falls back to the pure-JS backend, and the native tests are skipped');
}
if (process.argv.includes('--tests')) {
  for (const file of readdirSync(path.join(root, 'scripts', 'test-tools')).sort()) {
    const tool = await import(`./test-tools/${file}`);
    if (!tool.install()) reportMissing(`${tool.name}: its tests are skipped`);
  }
}
