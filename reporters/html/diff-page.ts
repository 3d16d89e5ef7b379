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
summary { margin-top: 10px; cursor: pointer; color: var(--accent); }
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
  return html`<div class="scroll"><table><thead><tr><td></td>${headings}<td></td></tr></thead>
<tbody>${rows.map(row)}</tbody></table></div>`;
}

function rowTable(rows: Cells[]): Content {
  const classOf = (heading = '', growth = 0): string => {
    if (heading === 'Change') return `figure ${toneOf(growth)}`;
    return RIGHT_ALIGNED.includes(heading) ? 'figure' : ['Name', 'Line'].includes(heading) ? 'wraps' : '';
  };
  const row = ({ cells, growth }: Cells): Content =>
    html`<tr>${cells.map((text, at) => html`<td class="${classOf(ROW_HEADINGS[at], growth)}">${text}</td>`)}</tr>`;
  const headings = ROW_HEADINGS.map((heading) => html`<th class="${classOf(heading)}">${heading}</th>`);
  return html`<div class="scroll"><table><thead><tr>${headings}</tr></thead><tbody>${rows.map(row)}</tbody></table></div>`;
}

function changedRows({ rows }: Comparison, top: number): Content {
  if (rows.length === 0) return null;
  const { shown, rest } = rowCells(rows, top);
  const folded = shown.slice(OPEN_ROWS);
  return html`<h3>${tallyOf(rows)}</h3>${rowTable(shown.slice(0, OPEN_ROWS))}
${folded.length > 0 && html`<details><summary>${folded.length} more</summary>${rowTable(folded)}</details>`}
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
  const body = html`<section><h1>What changed</h1>${comparisons.map(verdict)}${warningCallouts(warnings)}</section>
${details}${notesOf(diff).map((note) => html`<p class="note">${note}</p>`)}`;
  return renderDocument({ title: `Memory: ${inputsOf(diff)}`, subject: inputsOf(diff), body, style: STYLE });
}
