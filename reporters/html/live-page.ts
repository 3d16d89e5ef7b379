// The page that `watch` serves: one process's page, under the state of the whole run.
import { totalOf } from '../../src/core/categories.js';
import { shortPath } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { peakTensorBytesOf } from '../../src/core/watch/run-figures.js';
import { runningVerdict } from '../../src/core/watch/running-verdict.js';
import {
  mayBeRunning,
  type ProcessState,
  processName,
  type WatchedProcess,
  type WatchedRun,
} from '../../src/core/watch/watched-run.js';
import { describePlace } from '../leaks/wording.js';
import { renderDocument } from './document.js';
import { unmarked } from './inferred.js';
import { type Content, html } from './markup.js';
import { type PageAssets, profilePageParts, scriptsOf } from './profile-page.js';
import { rowTable } from './row-table.js';

const MAX_PROCESSES = 100;
const MAX_NOTICES = 10;
const STATES: Record<ProcessState, string> = {
  running: 'is running',
  ended: 'has ended',
  gone: 'stopped without recording its end',
  silent: 'is not on this machine, and has written nothing lately: it is idle elsewhere, or was killed',
  unreadable: 'can no longer be followed',
};
const COLUMNS = [
  { title: 'Process', className: 'wraps name' },
  { title: 'Tensors', className: 'figure lead' },
  { title: 'Peak', className: 'figure' },
  { title: 'Steps', className: 'figure' },
  { title: 'State', className: '' },
  { title: 'Found', className: 'wraps' },
];

function tensorBytesNow({ profile }: WatchedProcess): number {
  const last = profile.recording.timeline.at(-1);
  return last ? totalOf(last.rest) : 0;
}

function foundIn(process: WatchedProcess): Content {
  const { leaks: report, outOfMemory, recording } = process.profile;
  const [leak] = runningVerdict(report, mayBeRunning(process)).leaks;
  const found = [
    outOfMemory ? 'out of memory' : [],
    leak ? `leak at ${describePlace(unmarked(leak).facts, recording.run.cwd)}` : [],
  ].flat();
  return found.length > 0 && html`<b class="bad">${found.join(', ')}</b>`;
}

function processTable(processes: WatchedProcess[], shown: WatchedProcess): Content {
  const rank = (process: WatchedProcess): number => (mayBeRunning(process) ? 0 : foundIn(process) ? 1 : 2);
  const listed = processes.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_PROCESSES);
  const rows = listed.map((process) => {
    const { recording, steps } = process.profile;
    const name = processName(process);
    const link = html`<a href="?process=${encodeURIComponent(process.id)}">${name}</a>`;
    const script = shortPath(recording.run.command[0] ?? '', recording.run.cwd);
    return [
      html`${process === shown ? html`<b>${name}</b>` : link} <span class="note">${script}</span>`,
      formatBytes(tensorBytesNow(process)),
      formatBytes(peakTensorBytesOf(recording)),
      steps,
      process.state,
      foundIn(process),
    ];
  });
  const rest = processes.length - listed.length;
  return [rowTable(COLUMNS, rows), rest > 0 && html`<p class="note help">And ${formatCount(rest, 'other')}.</p>`];
}

function stateLine(process: WatchedProcess): Content {
  const writtenAt = new Date(process.writtenAtMs).toISOString().slice(0, 19).replace('T', ' ');
  return html`<b>${processName(process).replace(/^./, (first) => first.toUpperCase())} ${STATES[process.state]}.</b>
${formatBytes(tensorBytesNow(process))} of tensors at its last record, ${writtenAt} UTC.`;
}

/** `wanted` is the id of the process to show. Without it, or once it is no more, the first that runs is shown. */
export function renderLivePage(run: WatchedRun, wanted: string | null, assets: PageAssets | null): string {
  const { folder, processes, notices } = run;
  const shown = processes.find(({ id }) => id === wanted) ?? processes.find(mayBeRunning) ?? processes[0];
  const status = html`<section id="live" data-process="${shown?.id}">
<p class="callout alarm" id="offline" data-scripted role="alert" hidden></p>
<p>${shown ? stateLine(shown) : html`<b>Waiting for a program to record its first tensor in ${folder}.</b>`}
<span class="note">This page updates by itself. Prometheus can scrape <a href="metrics">/metrics</a>.</span></p>
${notices.slice(0, MAX_NOTICES).map((notice) => html`<p class="callout alarm notice">${notice}</p>`)}
${shown && processes.length > 1 && processTable(processes, shown)}
</section>`;
  const parts = shown
    ? profilePageParts(shown.profile, null, assets, shown.state)
    : {
        title: `Memory: ${folder}`,
        subject: folder,
        body: null,
        style: assets?.style,
        scripts: scriptsOf(null, assets),
      };
  return renderDocument({ ...parts, body: [status, parts.body], isLive: true });
}
