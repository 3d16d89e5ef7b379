import type { Frame } from '../../core/source-lines.js';
import { type CallSite, rawStack, type StackSource } from '../../tracker/stacks/stack-reader.js';
import { INJECTED_URL } from '../protocol.js';
import { Script } from './scripts.js';

interface PageSite extends CallSite {
  getScriptNameOrSourceURL(): string | null;
  getMethodName?(): string | null;
  isAsync(): boolean;
}

/** As Firefox and Safari spell a frame: `name@url:line:column`. Firefox puts `async*` before a name that awaits. */
const TEXT_FRAME = /^(?:([^@]*\*)?([^@]*)@)?(.+):(\d+):(\d+)$/;
/** Another copy of this package: the app's own under the driver, or the memory saver. */
const THIS_PACKAGE = /(?:^|\/)tfjs-memlab(?:@[^/]+)?\/dist\/|(?:^|\/)tfjs-memlab[._][^/]*js$/;
const MINIFIED_NAME = /^[\w$]{1,3}$/;
const LONGEST_LINE = 2 ** 26;

function parseStack(stack: string): PageSite[] {
  return stack.split('\n').flatMap((text) => {
    const [, asyncCause, name = '', url, line, column] = TEXT_FRAME.exec(text) ?? [];
    if (url === undefined) return [];
    return {
      getScriptNameOrSourceURL: () => url,
      // Firefox names a nested function by those around it, as in `outer/inner<`.
      getFunctionName: () => name.replace(/^.*\/|<+$/g, ''),
      getLineNumber: () => Number(line),
      getColumnNumber: () => Number(column),
      isAsync: () => asyncCause !== undefined,
    };
  });
}

/** Kept for the page's life, since a map is slow to load and `measurePeak` starts a tracker at each call. */
const scripts = new Map<string, Script>();

export class PageStacks implements StackSource<PageSite> {
  readonly #warn: (message: string) => void;
  readonly #warned = new Set<Script>();
  /** The file that this code is in, which a bundler may have called anything. */
  #ownModule: string | undefined;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  sites(): PageSite[] {
    const stack = rawStack();
    const sites = typeof stack === 'string' ? parseStack(stack) : stack;
    const [own] = sites;
    this.#ownModule ??= (own && this.#locate(own, own.getScriptNameOrSourceURL() ?? '')?.module) ?? '';
    return sites;
  }

  scriptOf(site: PageSite): string | null {
    const url = site.getScriptNameOrSourceURL();
    return url && url !== INJECTED_URL ? url : null;
  }

  /** An offset would not do, since a page's inline scripts all have its address. */
  positionOf(site: PageSite): number {
    return (site.getLineNumber() ?? 0) * LONGEST_LINE + (site.getColumnNumber() ?? 0);
  }

  describe(site: PageSite, url: string, caller: PageSite | undefined): Frame | null {
    const place = this.#locate(site, url);
    if (!place || place.module === this.#ownModule || THIS_PACKAGE.test(place.module)) return null;
    return { file: place.file, line: place.line, functionName: this.#nameOf(site, caller), owner: place.owner };
  }

  resumes(caller: PageSite | undefined): boolean {
    return !caller || caller.isAsync();
  }

  #nameOf(site: PageSite, caller: PageSite | undefined): string {
    const name = site.getFunctionName() ?? '';
    // In TF.js's ES5 builds every method is a function called `value`. A hooked one is known by the hook around it.
    if (name === 'value') return site.getMethodName?.() ?? caller?.getMethodName?.() ?? '';
    // A source map has a minified function's own name at the place where it is called.
    const url = MINIFIED_NAME.test(name) && caller && this.scriptOf(caller);
    return (url && this.#locate(caller, url)?.name) || name;
  }

  #locate(site: PageSite, url: string): ReturnType<Script['locate']> {
    const script = scripts.get(url) ?? new Script(url);
    scripts.set(url, script);
    if (script.hidesTfjs && !this.#warned.has(script)) {
      this.#warned.add(script);
      this.#warn(
        `${script.file} has TF.js inside it and no source map, so no line in it can be named. If it is yours, build it with source maps.`,
      );
    }
    return script.locate(site.getLineNumber() ?? 0, site.getColumnNumber() ?? 1);
  }
}
