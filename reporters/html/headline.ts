import { CATEGORIES, totalOf } from '../../src/core/categories.js';
import type { Profile } from '../../src/core/profile.js';
import { categoriesOf, type Snapshot, tensorBytesOf, tensorsOf } from '../../src/core/snapshot.js';
import { formatBytes, formatShare } from '../../src/core/units.js';
import { optimizerParts } from '../../src/core/views/optimizer-parts.js';
import type { ProcessState } from '../../src/core/watch/watched-run.js';
import { describeFallback } from '../summary/fallback.js';
import { renderPeakLine } from '../summary/peak-line.js';
import { momentOf } from '../views/shared.js';
import { warningCallouts } from './document.js';
import { renderFindings } from './findings.js';
import { type Content, html } from './markup.js';
import { renderStorySection } from './story-section.js';

const MAX_WARNINGS = 20;
const MAX_WARNING_LENGTH = 1000;

function makeUp(snapshot: Snapshot): Content {
  const bytes = categoriesOf(snapshot);
  const parts = CATEGORIES.filter((name) => bytes[name] > 0);
  const { slots, temporaries } = optimizerParts(tensorsOf(snapshot));
  const split =
    temporaries > 0 &&
    html`<br><span class="note">slots ${formatBytes(slots)}, temporaries ${formatBytes(temporaries)}</span>`;
  const figures = CATEGORIES.map(
    (name) => html`<div><dt><i class="swatch ${name}"></i>${name}</dt>
<dd><b>${formatBytes(bytes[name])}</b> <span class="note">${formatShare(bytes[name], totalOf(bytes))}</span>${name === 'optimizer' && split}</dd></div>`,
  );
  return html`<div class="make-up" aria-hidden="true">${parts.map((name) => html`<i class="${name}" style="flex:${bytes[name]}"></i>`)}</div>
<dl class="parts">${figures}</dl>`;
}

/** How the run ended, or where the figures come from, if that is not what a reader would assume. */
function caveatOf({ source, recording }: Profile): string | null {
  if (source === 'pytorch_memlab')
    return 'From a pytorch_memlab report: sizes are rounded, and categories and layers are inferred.';
  if (!recording) return null;
  const { end, run } = recording;
  if (run.planned) return 'This was a dry run: its tensors had shapes and no data.';
  if (!end) return 'The run had not ended when this was recorded: it was still going, or had been killed.';
  if (end.signal) return `The program was killed by ${end.signal}. Its last second may be missing.`;
  const cause = end.error === null ? '.' : `: ${end.error.split('\n')[0]?.slice(0, 200)}`;
  return end.exitCode ? `The program exited with code ${end.exitCode}${cause}` : null;
}

export function renderHeadline(profile: Profile, snapshot: Snapshot, state: ProcessState | null): Content {
  const { recording, warnings } = profile;
  // A live page says above this what has become of a process with no end.
  const caveat = state === null || state === 'ended' ? caveatOf(profile) : null;
  const shown = warnings.slice(0, MAX_WARNINGS).map((warning) => warning.slice(0, MAX_WARNING_LENGTH));
  const fallbacks = recording?.devices.flatMap((info) => describeFallback(info) ?? []) ?? [];
  return html`<section id="headline">
${warningCallouts(fallbacks)}
<h1>${formatBytes(tensorBytesOf(snapshot))} <small>of tensors at ${momentOf(snapshot)}</small></h1>
${recording && html`<p class="note">${renderPeakLine(recording)}</p>`}
${makeUp(snapshot)}
${renderFindings(profile, state === 'running' || state === 'silent')}
${renderStorySection(profile)}
${caveat !== null && html`<p class="callout">${caveat}</p>`}
${warningCallouts(warnings.length > shown.length ? [...shown, '--format json lists more warnings.'] : shown)}
</section>`;
}
