// The boxes that say what went wrong in a run, each with its evidence and its fix.
import { paceOf } from '../../src/core/leaks/pace.js';
import type { LeakFinding } from '../../src/core/leaks/report.js';
import { LEAST_ITERATIONS } from '../../src/core/leaks/verdict.js';
import { cwdOf, type Profile } from '../../src/core/profile.js';
import { formatCount } from '../../src/core/units.js';
import { runningVerdict } from '../../src/core/watch/running-verdict.js';
import { adviceFor } from '../leaks/advice.js';
import { describeDisposedUse } from '../leaks/disposed-uses.js';
import { factsOf } from '../leaks/text.js';
import { describePace, describePlace, describeVerdict } from '../leaks/wording.js';
import { type Account, describeOutOfMemory } from '../summary/out-of-memory.js';
import { INFERRED_KEY, unmarked } from './inferred.js';
import { type Content, html } from './markup.js';
import { cellText, rowTable } from './row-table.js';
import { savingsList } from './story-section.js';

type Fact = [name: string, text: string];

const OPEN_FINDINGS = 3;
const MAX_FINDINGS = 20;

/** A sentence that was written for the terminal, with what stands between backticks set as code. */
function prose(text: string): Content {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 === 0 ? part : html`<span class="code">${part}</span>`));
}

function factList(facts: readonly Fact[]): Content {
  const fact = (name: string, text: string): Content =>
    html`${name !== '' && html`<dt>${name}</dt>`}<dd>${prose(text)}</dd>`;
  return html`<dl class="facts">${facts.map(([name, text]) => fact(name, text))}</dl>`;
}

function holdersTable({ title, headings, rows }: NonNullable<Account['holders']>): Content {
  const classOf = (at: number): string =>
    at === 0 ? 'wraps name' : at === headings.length - 1 ? 'figure lead' : 'wraps';
  const columns = headings.map((heading, at) => ({ title: heading, className: classOf(at) }));
  const cells = rows.map((row) => row.map((text, at) => (headings[at] === 'Line' ? cellText(text) : text)));
  return html`<h3>${title}</h3>${rowTable(columns, cells)}`;
}

function outOfMemoryBox(profile: Profile): Content {
  const told = describeOutOfMemory({ ...profile, outOfMemory: unmarked(profile.outOfMemory).facts });
  if (!told) return null;
  const { title, facts, holders, advice, isGpuLoss } = told;
  return html`<div class="callout alarm" id="out-of-memory"><h2>${isGpuLoss ? 'The GPU failed' : 'This run ran out of memory'}: ${title}</h2>
${factList(advice === null ? facts : [...facts, ['Try', advice]])}
${holders && holdersTable(holders)}
${savingsList(profile)}
${unmarked(profile.outOfMemory).hadMarks && html`<p class="note help">A line here is inferred. ${INFERRED_KEY}</p>`}</div>`;
}

function findingBlock(marked: LeakFinding, profile: Profile, isRunning: boolean): Content {
  const { facts: finding, hadMarks } = unmarked(marked);
  const cwd = cwdOf(profile);
  const pace = isRunning && profile.recording ? paceOf(finding, profile.recording) : null;
  const isOnlyGrowing = isRunning && finding.verdict === 'suspect';
  const facts = factsOf(finding, cwd).flatMap(([name, text]): Fact[] => {
    if (name === 'Growth' && pace)
      return [
        [name, describePace(pace)],
        ['', text],
      ];
    return [[name === 'Fix' && isOnlyGrowing ? 'If unwanted' : name, text]];
  });
  const place = html`${describePlace(finding, cwd)}${hadMarks && html`<small class="note" title="${INFERRED_KEY}"> inferred</small>`}`;
  const heading = isOnlyGrowing
    ? html`Growing at ${place}`
    : html`${finding.verdict === 'leak' ? 'Leak' : 'Suspect'} at ${place}: ${adviceFor(finding).title}`;
  return html`<div class="finding"><h3>${heading}</h3>${factList(facts)}</div>`;
}

function findingList(blocks: Content[]): Content {
  const folded = blocks.slice(OPEN_FINDINGS, MAX_FINDINGS);
  const unlisted = blocks.length - MAX_FINDINGS;
  return html`${blocks.slice(0, OPEN_FINDINGS)}
${folded.length > 0 && html`<details><summary>${folded.length} more</summary>${folded}</details>`}
${unlisted > 0 && html`<p class="note help">And ${unlisted} more, which <span class="code">leaks --format json</span> lists.</p>`}`;
}

function leakBox(profile: Profile): Content {
  const { leaks } = profile;
  if (!leaks) return null;
  const notes = leaks.notes.map((note) => html` ${prose(note)}`);
  if (leaks.findings.length === 0)
    return html`<p class="callout" id="leaks">Leaks: ${describeVerdict(leaks)}.${notes}</p>`;
  return html`<div class="callout alarm" id="leaks"><h2>${leaks.verdict === 'leak' ? 'This run leaks' : 'This run may leak'}</h2>
${findingList(leaks.findings.map((finding) => findingBlock(finding, profile, false)))}
${notes.length > 0 && html`<p class="note help">${notes}</p>`}</div>`;
}

function runningLeakBox(profile: Profile): Content {
  const { leaks, growing } = runningVerdict(profile.leaks);
  const { iterations = 0, notes = [] } = profile.leaks ?? {};
  const blocks = [...leaks, ...growing].map((finding) => findingBlock(finding, profile, true));
  const calm =
    iterations < LEAST_ITERATIONS
      ? 'Too little has run to judge yet'
      : `No leak found so far, in ${formatCount(iterations, 'iteration')}`;
  return html`<div class="callout ${leaks.length > 0 && 'alarm'}" id="leaks"><h2>${leaks.length > 0 ? 'This run leaks' : calm}</h2>
${findingList(blocks)}${blocks.length > 0 && notes.map((note) => html`<p class="note help">${prose(note)}</p>`)}</div>`;
}

function disposedUsesBox(profile: Profile): Content {
  const blocks = (profile.leaks?.disposedUses ?? []).map((use) => {
    const { facts: plain, hadMarks } = unmarked(use);
    const { heading, facts } = describeDisposedUse(plain, cwdOf(profile));
    return html`<div class="finding"><h3>${heading.replace(/^u/, 'U')}</h3>${factList(facts)}
${hadMarks && html`<p class="note help">A line here is inferred. ${INFERRED_KEY}</p>`}</div>`;
  });
  if (blocks.length === 0) return null;
  return html`<div class="callout alarm" id="disposed-uses"><h2>This run uses what it has disposed</h2>${findingList(blocks)}</div>`;
}

export function renderFindings(profile: Profile, isRunning: boolean): Content {
  return [outOfMemoryBox(profile), disposedUsesBox(profile), isRunning ? runningLeakBox(profile) : leakBox(profile)];
}
