import { INJECTED_URL } from '../../browser/protocol.js';
import { say, writeStderr } from '../say.js';
import { consoleText, type ExceptionDetails, exceptionText } from './page-console.js';
import type { StallWatch } from './stall-watch.js';
import type { Target } from './target.js';

export interface PageOutput {
  pageUrl: string;
  /** Takes the page's console. */
  write(text: string): void;
  /** A user is there to answer the page's dialogs. */
  headed: boolean;
  stalls: StallWatch | null;
}

/** The browser asks for an icon by itself, and the tracker for source maps. */
const NOT_THE_PAGES = /(?:\/favicon\.ico|\.map)(?:\?|$)/;
const SILENT_CALLS = ['clear', 'endGroup'];

/** Passes on what a target says: its console, its uncaught errors, and what it failed to fetch. */
export function relayOutput({ session, info }: Target, { pageUrl, write, headed, stalls }: PageOutput): void {
  session.on('Runtime.consoleAPICalled', ({ type, args }) => {
    if (!SILENT_CALLS.includes(type)) write(consoleText(args));
  });
  session.on('Runtime.exceptionThrown', ({ exceptionDetails }: { exceptionDetails: ExceptionDetails }) => {
    const text = exceptionText(exceptionDetails);
    writeStderr(text);
    stalls?.noteError(text.slice(0, text.indexOf('\n')));
  });
  session.on('Log.entryAdded', ({ entry: { source, level, text, url = '' } }) => {
    // That the page itself failed to load is said once, at the end.
    if (url === pageUrl.replace(/#.*/s, '')) return;
    if (source !== 'network' || level !== 'error' || url === INJECTED_URL || NOT_THE_PAGES.test(url)) return;
    say(`the page could not fetch ${url.slice(0, 300)} (${text.replace('Failed to load resource: ', '')})`);
  });
  session.on('Page.javascriptDialogOpening', ({ type, message, defaultPrompt }) => {
    if (headed) return;
    if (type !== 'beforeunload') write(consoleText([{ type: 'string', value: `${type}: ${message}` }]));
    void session.send('Page.handleJavaScriptDialog', { accept: true, promptText: defaultPrompt });
  });
  // A tab's main frame has the tab's id, and loads until all of its own frames have.
  const noteLoading =
    (isLoading: boolean) =>
    ({ frameId }: { frameId: string }) =>
      info.type === 'page' && frameId === info.targetId && stalls?.noteLoading(frameId, isLoading);
  session.on('Page.frameStartedLoading', noteLoading(true));
  session.on('Page.frameStoppedLoading', noteLoading(false));
  session.on('closed', () => stalls?.noteLoading(info.targetId, false));
}
