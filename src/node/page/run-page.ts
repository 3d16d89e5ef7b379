import { readFileSync } from 'node:fs';
import path from 'node:path';
import { INJECTED_URL, type InjectedSettings } from '../../browser/protocol.js';
import { InputError } from '../../core/input-error.js';
import type { RunEnd } from '../../core/records.js';
import type { ProgramRun } from '../launch/run-program.js';
import { capturesOf, removeUnusedFolder } from '../output/run-folder.js';
import { INJECTED_SCRIPT } from '../package-paths.js';
import { say } from '../say.js';
import type { RunSettings } from '../settings.js';
import { type Browser, startBrowser } from './browser-process.js';
import { FINISHED, failedWith, stoppedBy } from './endings.js';
import { serveFolder } from './local-server.js';
import type { LocalPage } from './page-address.js';
import { PageCaptures } from './page-captures.js';
import { PageDriver } from './page-driver.js';
import { PageFiles } from './page-files.js';
import { relayOutput } from './page-output.js';
import { StallWatch } from './stall-watch.js';

export interface PageRun {
  page: URL | LocalPage;
  /** The browser's path. */
  browser: string;
  headed: boolean;
  durationMs: number | null;
}

/** What the page is opened with. `ending` is aborted with the run's end, or with the error that kept it from starting. */
interface Opening extends PageRun {
  pageUrl: string;
  settings: RunSettings;
  captures: PageCaptures;
  write(text: string): void;
  ending: AbortController;
}

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const CATCH_UP_MS = 250;

function injectedSource({ thorough, recompute }: InjectedSettings): string {
  const script = readFileSync(INJECTED_SCRIPT, 'utf8');
  return `((INJECTED_SETTINGS) => {${script}\n})(${JSON.stringify({ thorough, recompute })});\n//# sourceURL=${INJECTED_URL}`;
}

function pathOf({ root, file, suffix }: LocalPage): string {
  return `/${path.relative(root, file).split(path.sep).map(encodeURIComponent).join('/')}${suffix}`;
}

async function drive(browser: Browser, opening: Opening): Promise<RunEnd> {
  const { pageUrl, settings, captures, headed, durationMs, ending } = opening;
  const onEnd = (end: RunEnd | InputError): void => ending.abort(end);
  const onStall = (error: string | null): void => onEnd(error === null ? FINISHED : failedWith(error));
  const stalls = headed || durationMs !== null ? null : new StallWatch(onStall, () => captures.hasOnlyWarnings);
  const driver = new PageDriver(browser, {
    source: injectedSource(settings),
    captures,
    onTarget: (target) => relayOutput(target, { ...opening, stalls }),
    onTfjs: () => stalls?.noteTfjs(),
    onEnd,
    onLoadFailure: (cause) => onEnd(new InputError(`the page failed to load: ${cause}`)),
  });
  const timers = [setInterval(() => captures.catchUp(), CATCH_UP_MS)];
  if (durationMs !== null) timers.push(setTimeout(onEnd, durationMs, stoppedBy('SIGTERM')));
  if (!ending.signal.aborted) {
    driver.open(pageUrl);
    await new Promise((resolve) => ending.signal.addEventListener('abort', resolve));
  }
  for (const timer of timers) clearTimeout(timer);
  stalls?.stop();
  const end: RunEnd | InputError = ending.signal.reason;
  if (end instanceof InputError) throw end;
  await driver.stop(end);
  return end;
}

/** Profiles a page in a browser of its own, and gives its console to `write`. Throws an InputError if it cannot open. */
export async function runPage(run: PageRun, settings: RunSettings, write: (text: string) => void): Promise<ProgramRun> {
  const { page } = run;
  const server = page instanceof URL ? null : { root: page.root, ...(await serveFolder(page.root)) };
  const pageUrl = page instanceof URL ? page.href : server?.origin + pathOf(page);
  const captures = new PageCaptures(settings, new PageFiles(server));
  const ending = new AbortController();
  const onSignal = (signal: NodeJS.Signals): void => ending.abort(stoppedBy(signal));
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    const browser = await startBrowser(run.browser, run.headed);
    const end = await drive(browser, { ...run, pageUrl, settings, captures, write, ending }).finally(browser.close);
    const files = capturesOf(settings);
    if (files.length > 0) {
      captures.printOutcome();
      if (end.error !== null) say(`the run ended early: ${end.error}`);
      return { end, captures: files, failures: captures.failures };
    }
    const cause = captures.whyNothing();
    say(`nothing was recorded: ${cause}.${end.error === null ? '' : ` The run ended early: ${end.error}`}`);
    return { end, captures: [], failures: [cause] };
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    server?.close();
    removeUnusedFolder(settings);
  }
}
