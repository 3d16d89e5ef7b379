import { readFileSync } from 'node:fs';
import type { PageAssets } from '../../../reporters/html/profile-page.js';

function read(name: string): string {
  return readFileSync(new URL(`../../../reporters/html/${name}`, import.meta.url), 'utf8');
}

/** What the build bundled for the browser. Null where it is missing, as after a bare `tsc`. */
export function readPageAssets(): PageAssets | null {
  try {
    return { script: read('bundle.js'), style: read('bundle.css') };
  } catch {
    return null;
  }
}
