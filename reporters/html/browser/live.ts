// Keeps the page that `watch` serves up to date, by fetching it again and changing what differs.
import morphdom from 'morphdom';
import type { PageData } from '../page-data.js';

const POLL_EVERY_MS = 1000;
/** A long run's page takes at most one part in this many of the browser's time. */
const UPDATE_SHARE = 5;
const OFFLINE =
  'tfjs-memlab does not answer, so this page is no longer up to date. If the run has ended, memprofile.html in its folder has the whole of it.';

export function dataOf(page: Document): PageData | null {
  return JSON.parse(page.getElementById('data')?.textContent ?? 'null');
}

function patchFrom(fresh: Document): void {
  const [main, freshMain] = [document.querySelector('main'), fresh.querySelector('main')];
  if (!main || !freshMain) return;
  document.title = fresh.title;
  morphdom(main, freshMain, {
    onBeforeElUpdated(shown, wanted) {
      if (shown instanceof HTMLDetailsElement) wanted.toggleAttribute('open', shown.open);
      return !shown.hasAttribute('data-scripted');
    },
  });
}

export function keepUpToDate(onData: (data: PageData) => void): void {
  const processOf = (page: Document): string | undefined => page.getElementById('live')?.dataset.process;
  const offline = document.getElementById('offline');
  // The page stays with its process, though the server would by now pick another.
  const address = `?${new URLSearchParams({ process: processOf(document) ?? '' })}`;
  let version = '""';
  // A redraw under a finger or a pressed button would cancel its drag or its click.
  let isPressed = false;
  for (const type of ['pointerdown', 'pointerup', 'pointercancel', 'pointermove'] as const) {
    addEventListener(type, ({ buttons }) => {
      isPressed = buttons !== 0;
    });
  }

  const update = async (): Promise<void> => {
    const response = await fetch(address, { headers: { 'If-None-Match': version } });
    if (response.status === 304) return;
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (isPressed) return;
    // No zoom or choice means anything in another run.
    if (processOf(fresh) !== processOf(document)) return location.reload();
    version = response.headers.get('ETag') ?? version;
    const data = dataOf(fresh);
    patchFrom(fresh);
    if (data) onData(data);
  };
  const poll = async (): Promise<void> => {
    const startMs = performance.now();
    if (!document.hidden) {
      const isOnline = await update().then(
        () => true,
        () => false,
      );
      if (offline) Object.assign(offline, { hidden: isOnline, textContent: isOnline ? '' : OFFLINE });
    }
    setTimeout(
      poll,
      Math.max(POLL_EVERY_MS, Math.min(UPDATE_SHARE * (performance.now() - startMs), 10 * POLL_EVERY_MS)),
    );
  };
  setTimeout(poll, POLL_EVERY_MS);
}
