// The linter holds the rules of who imports whom. These tests hold it to them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, project, root } from '../support/programs.js';

const BIOME = path.join(root, 'node_modules', '@biomejs', 'biome', 'bin', 'biome');

/** Each complaint, as the file and the rule. */
function lint(cwd, ...args) {
  const { status, stdout } = node([BIOME, 'lint', '--reporter=github', '--max-diagnostics=none', ...args], { cwd });
  const found = [...stdout.matchAll(/^::error title=(?:[\w/]+\/)?(\w+),file=([^,]+)/gm)];
  assert.equal(status === 0, found.length === 0, stdout);
  return found.map(([, rule, file]) => `${path.relative(cwd, path.resolve(cwd, file))} ${rule}`).sort();
}

test('the source has no import circle, type imports included', () => {
  assert.deepEqual(lint(root, '--only=suspicious/noImportCycles', 'src', 'reporters'), []);
});

test('the linter finds a circle of types, an import that goes up, and Node in a folder that browsers load', () => {
  const uses = (file) => `import type { T as Used } from '${file}';\nexport type T = Used[];\n`;
  const settings = ['biome.json', '.gitignore', 'scripts/folder-order.grit'];
  const cwd = project({
    ...Object.fromEntries(settings.map((file) => [file, readFileSync(path.join(root, file), 'utf8')])),
    'src/core/a.ts': uses('./b.js'),
    'src/core/b.ts': uses('./a.js'),
    'src/core/up.ts': uses('../tracker/x.js'),
    'src/node/plan/down.ts': uses('../host/x.js'),
    'src/node/host/up.ts': uses('../plan/x.js'),
    'src/node/shared.ts': uses('./host/x.js'),
    'src/tracker/hooks/down.ts': uses('../../core/x.js'),
    'src/tracker/ledger/up.ts': uses('../tracker.js'),
    'src/tfjs/module.ts': "export { sep } from 'node:path';\n",
    'src/formats/global.ts': 'export const { pid } = process;\n',
    'reporters/text/aside.ts': uses('../../src/formats/x.js'),
  });
  const circle = ['src/core/a.ts noImportCycles', 'src/core/b.ts noImportCycles'];
  assert.deepEqual(lint(cwd, '--only=suspicious/noImportCycles', 'src'), circle);
  assert.deepEqual(lint(cwd, 'src', 'reporters'), [
    'reporters/text/aside.ts plugin',
    ...circle,
    'src/core/up.ts plugin',
    'src/formats/global.ts noRestrictedGlobals',
    'src/node/host/up.ts plugin',
    'src/node/shared.ts plugin',
    'src/tfjs/module.ts noNodejsModules',
    'src/tracker/ledger/up.ts plugin',
  ]);
});
