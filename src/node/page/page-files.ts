// A page names its sources by their paths on its server. Reports name them, where they can, as files of this machine.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { isHiddenOrOutside } from './local-server.js';

/** Reports quote the files that a capture names, so a page can only ever name source code. */
const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|vue|svelte|astro|html?)$/i;
const LOOPBACK = /^https?:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/;
const UPWARDS = /^(?:\.\.\/)+/;

export class PageFiles {
  readonly #served: { origin: string; root: string } | null;

  /** `served` is the folder that we serve, for a local page. */
  constructor(served: { origin: string; root: string } | null) {
    this.#served = served;
  }

  /** `name` is a URL, or a path from the root of `origin`. A source map's may begin with `../`. */
  resolve(name: string, origin: string): string {
    if (/^[a-z][\w+.-]+:/i.test(name)) return name;
    const inner = name.replace(UPWARDS, '');
    const isServed = origin === this.#served?.origin;
    // A dev server most likely serves the working folder, and its maps may give a file's whole path.
    const inWorkingFolder = [inner, path.relative('.', inner.replace(/^(?:@fs\/)?/, '/'))].filter(
      (file) => !file.startsWith('..'),
    );
    const candidates = [
      ...(isServed ? [path.join(this.#served.root, name)] : []),
      ...(LOOPBACK.test(origin) ? inWorkingFolder.map((file) => path.resolve(file)) : []),
    ];
    const mayBeOnDisk = SOURCE_FILE.test(name) && !isHiddenOrOutside(inner.replace('node_modules/.', 'node_modules/'));
    const file = mayBeOnDisk ? candidates.find((candidate) => existsSync(candidate)) : undefined;
    // Our own port differs from run to run, and `diff` matches lines by their files.
    return file ?? `${isServed || !/^https?:/.test(origin) ? 'http://localhost' : origin}/${inner}`;
  }

  /** The name of a page, a frame or a worker. It keeps its query. */
  nameOf(address: string): string {
    if (!URL.canParse(address)) return address;
    const { origin, pathname, search } = new URL(address);
    if (origin !== this.#served?.origin || !address.startsWith('http')) return address;
    return this.resolve(decodeURIComponent(pathname.replace(/%(?![\da-f]{2})/gi, '%25')).slice(1), origin) + search;
  }
}
