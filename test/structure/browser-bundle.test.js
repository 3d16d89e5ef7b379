// The folders that use nothing of Node's, bundled whole and loaded in Chromium.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { renderSummary } from '../../dist/reporters/summary/summary.js';
import { readCapture } from '../../dist/src/formats/capture-reader.js';
import { inBrowser, openPage } from '../support/browser.js';
import { fixtures, root } from '../support/programs.js';

const FOLDERS = ['src/core', 'src/formats', 'src/saver', 'src/tfjs', 'src/tracker', 'src/measure', 'reporters'];
/** The script of memprofile.html, which runs as it loads and has tests of its own. */
const PAGE_SCRIPT = 'reporters/html/browser/';

const files = FOLDERS.flatMap((folder) =>
  readdirSync(path.join(root, folder), { recursive: true }).map((file) => `${folder}/${file.replaceAll('\\', '/')}`),
).filter((file) => file.endsWith('.ts') && !file.startsWith(PAGE_SCRIPT));

/** It throws on an import that a browser cannot resolve. Every export is kept, so none is shaken out unchecked. */
function bundle() {
  const imports = files.map((file, at) => `import * as m${at} from './${file}';`);
  const members = files.map((file, at) => `'${file}': m${at}`);
  const contents = `${imports.join('\n')}\nglobalThis.modules = { ${members.join(', ')} };`;
  const options = { bundle: true, platform: 'browser', format: 'iife', write: false };
  return buildSync({ stdin: { contents, resolveDir: root }, ...options }).outputFiles[0].text;
}

test('the tracker, core, formats and reporters load in a browser, and report there as in Node', inBrowser, async () => {
  const { page, faults } = await openPage('<meta charset="utf-8">');
  await page.addScriptTag({ content: bundle() });
  assert.deepEqual(faults, []);
  const capture = readFileSync(path.join(fixtures, 'format-1', 'memprofile.capture'));
  const seen = await page.evaluate((text) => {
    const { modules } = globalThis;
    const profile = modules['src/formats/capture-reader.ts'].readCapture([new TextEncoder().encode(text)]);
    const summary = modules['reporters/summary/summary.ts'].renderSummary(profile);
    const report = modules['reporters/memprofile/memprofile.ts'].renderMemprofile(profile, summary);
    return { summary, report, tracker: typeof modules['src/tracker/tracker.ts'].Tracker };
  }, capture.toString());
  assert.equal(seen.tracker, 'function');
  assert.equal(seen.summary, renderSummary(readCapture([capture])));
  assert.match(seen.report, /^Total Tensors: \d+/m);
});
