import { readFileSync } from 'node:fs';
import type { PageAssets } from '../../../reporters/html/profile-page.js';
import { PAGE_SCRIPT, PAGE_STYLE } from '../package-paths.js';

/** What the build bundled for the browser. Null where it is missing, as after a bare `tsc`. */
export function readPageAssets(): PageAssets | null {
  try {
    return { script: readFileSync(PAGE_SCRIPT, 'utf8'), style: readFileSync(PAGE_STYLE, 'utf8') };
  } catch {
    return null;
  }
}
