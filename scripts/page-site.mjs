// For the tests and benchmarks of pages: a folder to serve, and a run of a page with no profiler.
import { cpSync } from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { browserFlags } from '../dist/src/node/page/browser-flags.js';
import { findBrowser } from '../dist/src/node/page/find-browser.js';
import { serveFolder } from '../dist/src/node/page/local-server.js';
import { fixtures } from './shell.mjs';

const BUILDS = ['tfjs/dist/tf.min.js', 'tfjs-backend-webgpu/dist/tf-backend-webgpu.min.js'];

/** Puts the pages of fixtures/pages in `dir`, with TF.js beside them. */
export function copyPages(dir) {
  cpSync(path.join(fixtures, 'pages'), dir, { recursive: true });
  for (const build of BUILDS) {
    cpSync(path.join(fixtures, 'node_modules', '@tensorflow', build), path.join(dir, path.basename(build)));
  }
  return dir;
}

/** Opens a page of `dir` in Chromium. `use` gets the tab, and a promise of the first JSON that the page prints. */
export async function inPlainTab(dir, page, use = (_tab, printed) => printed) {
  const server = await serveFolder(dir);
  const browser = await chromium.launch({ executablePath: findBrowser(), args: browserFlags(false) });
  try {
    const tab = await browser.newPage();
    const printed = new Promise((resolve, reject) => {
      tab.on('console', (message) => message.text().startsWith('{') && resolve(JSON.parse(message.text())));
      tab.on('pageerror', reject);
    });
    const opened = () => tab.goto(`${server.origin}/${page}`, { waitUntil: 'commit', timeout: 0 });
    const [result] = await Promise.all([use(tab, printed), opened()]);
    return result;
  } finally {
    await browser.close();
    server.close();
  }
}
