// What `run` and `leaks` take for a page: a URL, or an HTML file with an optional query.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { InputError } from '../../core/input-error.js';
import { HTML_FILE } from '../output/run-folder.js';

export interface LocalPage {
  file: string;
  /** The folder to serve. */
  root: string;
  /** The query and the fragment. */
  suffix: string;
}

const ADDRESS = /^(?:https?|file):\/\//i;
/** As a dev server prints its address, or as people type it. */
const BARE_LOCAL_ADDRESS = /^(?:localhost|127\.0\.0\.1|\[::1\]):\d+(?:[/?#]|$)/i;
const HTML_NAME = /^(.*?\.html?)([?#].*)?$/is;
/** A page's own links to folders above it, as in `src="../node_modules/…"`. */
const LINK_UPWARDS = /(?:\b(?:src|href)\s*=|\bfrom|\bimport|":)\s*["']?(?:\.\/)?((?:\.\.\/)+)/gi;

export function isPage(operand: string): boolean {
  return ADDRESS.test(operand) || BARE_LOCAL_ADDRESS.test(operand) || HTML_NAME.test(operand);
}

/** The page's folder, or the one above it that its own tags reach, but never one above the working folder. */
function rootOf(file: string): string {
  const links = [...readFileSync(file, 'utf8').matchAll(LINK_UPWARDS)];
  const levels = links.reduce((most, [, steps = '']) => Math.max(most, steps.length / '../'.length), 0);
  const cwd = path.join(realpathSync('.'), path.sep);
  let root = path.dirname(file);
  for (let level = 0; level < levels && root.startsWith(cwd); level++) root = path.dirname(root);
  return root;
}

function localPage(name: string, suffix: string): LocalPage {
  if (!existsSync(name) || !statSync(name).isFile()) throw new InputError(`there is no page ${name}`);
  if (path.basename(name) === HTML_FILE) throw new InputError(`${name} is a report, not an app. Name its folder`);
  const file = realpathSync(name);
  return { file, root: rootOf(file), suffix };
}

/** Throws an InputError for a page that is not there, or an address that is none. */
export function parsePage(operand: string): URL | LocalPage {
  const address = BARE_LOCAL_ADDRESS.test(operand) ? `http://${operand}` : operand;
  if (!ADDRESS.test(address)) {
    const [, name = operand, suffix = ''] = (!existsSync(operand) && HTML_NAME.exec(operand)) || [];
    return localPage(name, suffix);
  }
  if (!URL.canParse(address)) throw new InputError(`${operand} is not a valid address`);
  const url = new URL(address);
  // Workers, modules and fetch all fail on file:, so such a page is served too.
  return url.protocol === 'file:' ? localPage(fileURLToPath(url), url.search + url.hash) : url;
}
