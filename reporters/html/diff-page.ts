import { CATEGORIES } from '../../src/core/categories.js';
import type { Comparison, Diff } from '../../src/core/diff/diff.js';
import { formatBytes } from '../../src/core/units.js';
import {
  budgetVerdictOf,
  type Cells,
  FIGURE_HEADINGS,
  figureCells,
  growthOf,
  inputsOf,
  notesOf,
  RIGHT_ALIGNED,
  ROW_HEADINGS,
  rowCells,
  tallyOf,
  titleOf,
  verdictOf,
} from '../diff/wording.js';
import { renderDocument, warningCallouts } from './document.js';
import { type Content, html } from './markup.js';
import { cellText, rowTable } from './row-table.js';

/** Over all comparisons, so that the page stays small. */
const MAX_ROWS = 4000;
const OPEN_ROWS = 25;
const STYLE = `
.verdict { font-size: 16px; margin-top: 12px; }
.verdict + .callout { margin-top: 6px; }
.sides { display: grid; grid-template-columns: auto 1fr auto; gap: 6px 12px; align-items: center; margin-top: 12px; }
.sides div { display: flex; height: 22px; }
.sides i { box-shadow: inset -1px 0 var(--card); }
.track .bad, .track .good { background: currentColor; }
.track .bad { margin-left: 50%; }
.track .good { margin-left: auto; margin-right: 50%; }
@media (max-width: 640px) { .figures .track { display: none; } .figures td { white-space: normal; } }
`;

function toneOf(growth: number): string {
  return growth > 0 ? 'bad' : growth < 0 ? 'good' : '';
}

function verdict(comparison: Comparison, at: number): Content {
  const budget = budgetVerdictOf(comparison);
  return html`<p class="verdict"><a href="#comparison-${at}">${titleOf(comparison)}</a>:
<b class="${toneOf(growthOf(comparison.tensorBytes))}">${verdictOf(comparison)}.</b></p>
${budget !== null && html`<p class="callout ${comparison.budget?.broken && 'alarm'}">${budget}</p>`}`;
}

function sides({ tensorBytes, categories }: Comparison): Content {
  const largest = Math.max(tensorBytes.before, tensorBytes.after, 1);
  const bar = (side: 'before' | 'after', title: string): Content => {
    const parts = CATEGORIES.map((name) => {
      const bytes = categories[name][side];
      return html`<i class="${name}" style="width:${(100 * bytes) / largest}%" title="${name}: ${formatBytes(bytes)}"></i>`;
    });
    return html`<span>${title}</span><div aria-hidden="true">${parts}</div><b>${formatBytes(tensorBytes[side])}</b>`;
  };
  return html`<div class="sides">${bar('before', 'Before')}${bar('after', 'After')}</div>`;
}

function figureTable(comparison: Comparison): Content {
  const rows = figureCells(comparison);
  const largest = Math.max(1, ...rows.map(({ growth }) => Math.abs(growth)));
  const row = ({ cells: [name = '', before, after, change], growth }: Cells): Content => {
    const category = CATEGORIES.find((known) => known === name.trim());
    return html`<tr class="${name.startsWith(' ') ? 'part' : 'total'}">
<th scope="row">${category && html`<i class="swatch ${category}"></i>`}${name.trim()}</th>
<td class="figure">${before}</td><td class="figure">${after}</td><td class="figure ${toneOf(growth)}">${change}</td>
<td class="track"><i class="${toneOf(growth)}" style="width:${(50 * Math.abs(growth)) / largest}%"></i></td></tr>`;
  };
  const headings = FIGURE_HEADINGS.slice(1).map((heading) => html`<th class="figure">${heading}</th>`);
  return html`<div class="scroll"><table class="figures"><thead><tr><td></td>${headings}<td class="track"></td></tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>`;
}

function changeTable(rows: Cells[]): Content {
  const classes: Record<string, string> = { Change: 'figure lead', Name: 'wraps name', Shape: 'wraps', Line: 'wraps' };
  const columns = ROW_HEADINGS.map((title) => ({
    title,
    className: classes[title] ?? (RIGHT_ALIGNED.includes(title) ? 'figure' : ''),
  }));
  const cell = (text: string, title: string | undefined, growth: number): Content => {
    if (title === 'Change') return html`<span class="${toneOf(growth)}">${text}</span>`;
    return title === 'Category' || title === 'Line' ? cellText(text) : text;
  };
  return rowTable(
    columns,
    rows.map(({ cells, growth }) => cells.map((text, at) => cell(text, ROW_HEADINGS[at], growth))),
  );
}

function changedRows({ rows }: Comparison, top: number): Content {
  if (rows.length === 0) return null;
  const { shown, rest } = rowCells(rows, top);
  const folded = shown.slice(OPEN_ROWS);
  return html`<h3>${tallyOf(rows)}</h3>${changeTable(shown.slice(0, OPEN_ROWS))}
${folded.length > 0 && html`<details><summary>${folded.length} more</summary>${changeTable(folded)}</details>`}
${rest !== null && html`<p class="note">And ${rest.replace('--top N lists more', '--format json lists them all')}</p>`}`;
}

/** One file with no script in it. */
export function renderDiffHtml(diff: Diff): string {
  const { comparisons, warnings } = diff;
  const top = Math.max(OPEN_ROWS, Math.floor(MAX_ROWS / comparisons.length));
  const details = comparisons.map(
    (comparison, at) => html`<section id="comparison-${at}"><h2>${titleOf(comparison)}</h2>
${sides(comparison)}${figureTable(comparison)}${changedRows(comparison, top)}</section>`,
  );
  // The page says `inferred` where the terminal needs a key to its mark.
  const notes = notesOf(diff).filter((note) => !note.startsWith('~'));
  const body = html`<section><h1>What changed</h1>${comparisons.map(verdict)}${warningCallouts(warnings)}</section>
${details}${notes.map((note) => html`<p class="note">${note}</p>`)}`;
  return renderDocument({ title: `Memory: ${inputsOf(diff)}`, subject: inputsOf(diff), body, style: STYLE });
}
