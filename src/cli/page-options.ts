// What `run` and `leaks` have in common for a page.
import { InputError } from '../core/input-error.js';
import { parseDuration } from '../core/units.js';
import type { Program } from '../node/launch/launch.js';
import type { ProgramRun } from '../node/launch/run-program.js';
import { chooseBrowser } from '../node/page/find-browser.js';
import { isPage, parsePage } from '../node/page/page-address.js';
import type { PageRun } from '../node/page/run-page.js';
import type { RunSettings } from '../node/settings.js';
import { textOption } from './command.js';

export const PAGE_OPTIONS = {
  browser: textOption('For a page: the path of Chrome, Chromium or Edge'),
  headed: { type: 'boolean', describe: "For a page: show the browser's window, to use the app by hand" },
} as const;

interface PageOptions {
  browser: string | undefined;
  headed: boolean | undefined;
  duration: string | undefined;
}

/** Null where the operands are not a page. Throws an InputError for one that cannot be opened, before any folder is made. */
export function pageRunOf({ browser, headed, duration }: PageOptions, { words, isCommand }: Program): PageRun | null {
  const [operand = '', extra] = words;
  if (isCommand || !isPage(operand)) {
    if ((browser ?? headed) === undefined) return null;
    throw new InputError('--headed and --browser are for a page: a URL, or an HTML file');
  }
  if (extra !== undefined) throw new InputError(`a page takes no arguments, such as ${extra}. Give it a ?query`);
  const page = parsePage(operand);
  const durationMs = duration === undefined ? null : parseDuration(duration);
  return { page, durationMs, headed: headed === true, browser: chooseBrowser(browser) };
}

/** What the run's folder is named after. */
export function nameOfPage({ page }: PageRun): string {
  return page instanceof URL ? `${page.hostname}.html` : page.file;
}

/** The driver and the server are loaded only now, since a script needs neither. */
export async function runPage(run: PageRun, settings: RunSettings, output: NodeJS.WriteStream): Promise<ProgramRun> {
  const driver = await import('../node/page/run-page.js');
  return driver.runPage(run, settings, (text) => output.write(text));
}
