// Leads from a position in a script that ran to the line that someone wrote, and says whose line that is.
import type { Frame } from '../../core/source-lines.js';
import { globals } from './globals.js';
import { type Mapper, mapperOf } from './source-map.js';

interface Place extends Omit<Frame, 'functionName'> {
  /** The file that the line was written in, which a bundle with no map may still name. */
  module: string;
  /** The identifier that was written there, where a source map has it. */
  name?: string;
}

const TFJS_PACKAGE = /(?:^|\/)@tensorflow[/+_]tfjs|(?:^|\/)tfjs-(?:core|layers|converter|data|backend-\w+)\/src\//;
/** The names of TF.js's own builds, which people copy beside their pages. */
const TFJS_BUILD = /(?:^|\/)tf(?:js)?(?:-core|-layers|-converter|-data|-backend-\w+)?(?:\.(?:min|f?esm|es2017))*\.js$/;
const DEPENDENCY = /(?:^|\/)node_modules\//;
const CDN =
  /^https:\/\/(?:[\w-]+\.)?(?:jsdelivr\.net|unpkg\.com|esm\.(?:sh|run)|skypack\.dev|jspm\.io|cloudflare\.com)\//;
/** The comments with which esbuild, Rolldown and webpack head each module of a bundle that is not minified. */
const MODULE_HEADING = /^\s*(?:\/\/ |\/\/#region |\/\*\*\*\/ ")([\w@./+-]+\.[cm]?[jt]sx?)(?:":?)?\s*$/;
/** One of the engine's errors. It is spelled so that this file does not match it. */
const ENGINE_MESSAGE = /Could not initiali[z]e any backends/;
/** A column beyond this is in minified code, where a line says nothing. */
const MINIFIED_COLUMN = 500;

/** A frame's owner is needed at once, so the request is synchronous. Null where it fails. */
function fetchText(url: string): string | null {
  // A service worker has none.
  const { XMLHttpRequest } = globals;
  if (!XMLHttpRequest || !/^(?:https?|blob|data):/.test(url)) return null;
  try {
    const request = new XMLHttpRequest();
    request.open('GET', url, false);
    request.send();
    return request.status === 200 ? request.responseText : null;
  } catch {
    return null;
  }
}

/** A path from the server's root, for the page's own server. Its port and a query differ from run to run. */
export function fileOf(url: string): string {
  const own = [globals.origin, globals.location.origin].find((origin) => url.startsWith(`${origin}/`));
  const file = url.replace(/[?#].*/s, '');
  if (own) return decodePath(file.slice(own.length + 1)).replace(/(^|\/)$/, '$1index.html');
  return file.startsWith('data:') ? 'data:' : file.replace(/^webpack[\w-]*:\/\/(?:.*?\/\.\/|[^/]*\/)/, '');
}

function decodePath(path: string): string {
  try {
    return decodeURI(path);
  } catch {
    return path;
  }
}

function ownerOf(file: string): Frame['owner'] {
  if (TFJS_PACKAGE.test(file) || TFJS_BUILD.test(file)) return 'tfjs';
  return DEPENDENCY.test(file) || CDN.test(file) ? 'dependency' : 'user';
}

function sourceMapOf(url: string, text: string): Mapper | null {
  const marker = '//# sourceMappingURL=';
  const at = text.lastIndexOf(marker);
  const reference = at === -1 ? undefined : /^\S+(?=\s*$)/.exec(text.slice(at + marker.length))?.[0];
  if (!reference) return null;
  try {
    const mapUrl = new URL(reference, url.replace(/^blob:/, '')).href;
    return mapperOf(JSON.parse(fetchText(mapUrl) ?? ''), fileOf(mapUrl.startsWith('data:') ? url : mapUrl));
  } catch {
    // With a missing or broken map, the line in the script that ran is still true.
    return null;
  }
}

/** One script that the page has run. */
export class Script {
  readonly file: string;
  /** It has TF.js inside it and nothing that says where. */
  readonly hidesTfjs: boolean;
  readonly #owner: Frame['owner'];
  readonly #map: Mapper | null;
  /** With no map: the modules of a bundle, by their first lines. */
  readonly #modules: { line: number; file: string }[] = [];

  constructor(url: string) {
    this.file = fileOf(url);
    this.#owner = ownerOf(this.file);
    // TF.js's own maps are many megabytes, and nobody fixes a line there. A page may differ each time it is asked for.
    const isRead = this.#owner !== 'tfjs' && !(globals.document && url === globals.location.href.replace(/#.*/s, ''));
    const text = (isRead && fetchText(url)) || '';
    this.#map = sourceMapOf(url, text);
    const unmapped = this.#map ? '' : text;
    for (const [at, line] of unmapped.includes('node_modules/') ? unmapped.split('\n').entries() : []) {
      const file = line.length < MINIFIED_COLUMN ? MODULE_HEADING.exec(line)?.[1] : undefined;
      if (file) this.#modules.push({ line: at + 1, file });
    }
    const holdsTfjs = ENGINE_MESSAGE.test(unmapped);
    this.hidesTfjs = holdsTfjs && !this.#modules.some(({ file }) => ownerOf(file) === 'tfjs');
  }

  /** `column` is from 1. Null for code that a bundler added. */
  locate(line: number, column: number): Place | null {
    if (this.#map) {
      const found = this.#map(line - 1, column - 1);
      if (!found) return null;
      const file = fileOf(found.source);
      return { file, line: found.line, owner: this.#ownerOfPart(file), module: file, name: found.name };
    }
    const { file } = this;
    const module = this.#modules.findLast((module) => module.line <= line)?.file ?? file;
    const owner = this.#ownerOfPart(module);
    // Nobody changes a line of minified code, so the user's line is further out.
    const isUnreadable = this.hidesTfjs || (column > MINIFIED_COLUMN && file.endsWith('.js'));
    return { file, line, owner: owner === 'user' && isUnreadable ? 'dependency' : owner, module };
  }

  #ownerOfPart(file: string): Frame['owner'] {
    const owner = ownerOf(file);
    return owner === 'user' ? this.#owner : owner;
  }
}
