import { type Profile, selectSnapshot, snapshotLabelled } from '../../src/core/profile.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import { shortPath } from '../../src/core/source-lines.js';
import { formatCount } from '../../src/core/units.js';
import type { ProcessState } from '../../src/core/watch/watched-run.js';
import { type PageParts, renderDocument } from './document.js';
import { renderGapSection } from './gap-section.js';
import { renderHeadline } from './headline.js';
import { type Content, html, Markup, scriptJson } from './markup.js';
import { packData } from './pack-data.js';
import type { PageData } from './page-data.js';

/** The bundle of browser/, which fills the page's empty sections. */
export interface PageAssets {
  script: string;
  style: string;
}

const MAX_COMMAND_LENGTH = 160;

function subjectOf({ source, steps, recording }: Profile): string {
  if (!recording)
    return source === 'pytorch_memlab' ? 'a pytorch_memlab report' : `memprofile.txt · ${formatCount(steps, 'step')}`;
  const { run, devices } = recording;
  // The script alone: a page is passed around, and arguments may hold secrets.
  return [
    shortPath(run.command[0] ?? 'node', run.cwd).slice(-MAX_COMMAND_LENGTH),
    steps === 0 ? 'no finished steps' : formatCount(steps, 'step'),
    ...devices.map(({ device, backend }) => `${backend} backend on ${device}`),
    `${run.startedAt.slice(0, 16).replace('T', ' ')} UTC`,
  ].join(' · ');
}

function overTime({ recording }: Profile): Content {
  if (recording)
    return html`<section id="run" data-scripted hidden></section><section id="anatomy" data-scripted hidden></section>`;
  return html`<section><p class="note">Memory over the run and the anatomy of a step need the capture. This page was made from a text report.</p></section>`;
}

/** The moment that a page is about: the failure, where an allocation failed, and otherwise the peak. */
function mainSnapshot(profile: Profile): Snapshot | undefined {
  if (profile.source === 'pytorch_memlab') return undefined;
  // A process that was killed has no failing allocation, though it may have survived an earlier one.
  const hasFailure = profile.outOfMemory !== null && profile.outOfMemory.details?.failure !== null;
  return (hasFailure ? snapshotLabelled(profile, 'oom') : undefined) ?? snapshotLabelled(profile, 'peak');
}

export function scriptsOf(data: PageData | null, assets: PageAssets | null): Content {
  return (
    assets &&
    html`<script type="application/json" id="data">${new Markup(scriptJson(data))}</script>
<script>${new Markup(assets.script)}</script>`
  );
}

/** `state` is known only for a process that is being watched. */
export function profilePageParts(
  profile: Profile,
  chosen: Snapshot | null,
  assets: PageAssets | null,
  state: ProcessState | null,
): PageParts {
  const selected = chosen ?? mainSnapshot(profile) ?? selectSnapshot(profile);
  const peak = mainSnapshot(profile) ?? selected;
  const atRest = snapshotLabelled(profile, 'last') ?? snapshotLabelled(profile, 'exit') ?? peak;
  const body = html`${renderHeadline(profile, peak, state)}
<noscript><section>The charts and the table of tensors need JavaScript.</section></noscript>
${!assets && html`<section>This copy of tfjs-memlab was built without the page's script, so there are no charts. Run <span class="code">npm run build</span> in it.</section>`}
${overTime(profile)}
${renderGapSection([...new Set([peak, selected === peak ? atRest : selected])])}
<section id="tensors" data-scripted hidden></section>`;
  const scripts = scriptsOf(assets && packData(profile, selected), assets);
  const subject = subjectOf(profile);
  return { title: `Memory: ${subject}`, subject, body, style: assets?.style, scripts };
}

/** memprofile.html. Its tensors open on `chosen`, or else on the moment of its headline. */
export function renderProfileHtml(profile: Profile, chosen: Snapshot | null, assets: PageAssets | null): string {
  return renderDocument(profilePageParts(profile, chosen, assets, null));
}
