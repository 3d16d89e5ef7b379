// The boxes that say what went wrong in a run, each with its evidence and its fix.
import type { LeakFinding } from '../../src/core/leaks/report.js';
import { cwdOf, type Profile } from '../../src/core/profile.js';
import { adviceFor } from '../leaks/advice.js';
import { factsOf } from '../leaks/text.js';
import { describePlace, describeVerdict } from '../leaks/wording.js';
import { type Account, describeOutOfMemory } from '../summary/out-of-memory.js';
import { INFERRED_KEY, unmarked } from './inferred.js';
import { type Content, html } from './markup.js';
import { cellText, rowTable } from './row-table.js';

const OPEN_FINDINGS = 3;
const MAX_FINDINGS = 20;

/** A sentence that was written for the terminal, with what stands between backticks set as code. */
function prose(text: string): Content {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 === 0 ? part : html`<span class="code">${part}</span>`));
}

function factList(facts: readonly (readonly [name: string, text: string])[]): Content {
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
  const { title, facts, holders, advice } = told;
  return html`<div class="callout alarm" id="out-of-memory"><h2>This run ran out of memory: ${title}</h2>
${factList(advice === null ? facts : [...facts, ['Try', advice]])}
${holders && holdersTable(holders)}
${unmarked(profile.outOfMemory).hadMarks && html`<p class="note help">A line here is inferred. ${INFERRED_KEY}</p>`}</div>`;
}

function findingBlock(marked: LeakFinding, profile: Profile): Content {
  const { facts: finding, hadMarks } = unmarked(marked);
  const cwd = cwdOf(profile);
  return html`<div class="finding"><h3>${finding.verdict === 'leak' ? 'Leak' : 'Suspect'} at
<span class="place">${describePlace(finding, cwd)}</span>${hadMarks && html`<small class="note" title="${INFERRED_KEY}"> inferred</small>`}: ${adviceFor(finding).title}</h3>
${factList(factsOf(finding, cwd))}</div>`;
}

function leakBox(profile: Profile): Content {
  const { leaks } = profile;
  if (!leaks) return null;
  const notes = leaks.notes.map((note) => html` ${prose(note)}`);
  if (leaks.findings.length === 0)
    return html`<p class="callout" id="leaks">Leaks: ${describeVerdict(leaks)}.${notes}</p>`;

  const title = leaks.verdict === 'leak' ? 'This run leaks' : 'This run may leak';
  const blocks = leaks.findings.slice(0, MAX_FINDINGS).map((finding) => findingBlock(finding, profile));
  const folded = blocks.slice(OPEN_FINDINGS);
  const unlisted = leaks.findings.length - blocks.length;
  return html`<div class="callout alarm" id="leaks"><h2>${title}</h2>${blocks.slice(0, OPEN_FINDINGS)}
${folded.length > 0 && html`<details><summary>${folded.length} more</summary>${folded}</details>`}
${unlisted > 0 && html`<p class="note help">And ${unlisted} smaller, which <span class="code">leaks --format json</span> lists.</p>`}
${notes.length > 0 && html`<p class="note help">${notes}</p>`}</div>`;
}

export function renderFindings(profile: Profile): Content {
  return [outOfMemoryBox(profile), leakBox(profile)];
}
