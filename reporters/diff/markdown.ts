import type { Comparison, Diff } from '../../src/core/diff/diff.js';
import { printable } from '../../src/core/printable.js';
import {
  budgetVerdictOf,
  FIGURE_HEADINGS,
  figureCells,
  inputsOf,
  notesOf,
  RIGHT_ALIGNED,
  ROW_HEADINGS,
  rowCells,
  tallyOf,
  titleOf,
  verdictOf,
} from './wording.js';

const USERS_COLUMNS = ['Name', 'Line'];

/** A word joiner after `@`, `#` and in an address keeps GitHub from making a mention or a link of it. */
function escaped(text: string): string {
  return printable(text)
    .replace(/[\\`*_[\]|~$!]/g, '\\$&')
    .replace(/&/g, '&amp;')
    .replace(/</g, '&lt;')
    .replace(/>/g, '&gt;')
    .replace(/[@#]|:(?=\/\/)|www(?=\.)/g, '$&&#8288;');
}

/** Names read best as code, where only a few characters could end the span or the cell. */
function literal(text: string): string {
  return /^[\w./:~()+-][\w ./:~()+-]*$/.test(text) ? `\`${text}\`` : escaped(text);
}

function table(headings: string[], rows: string[][]): string[] {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const cell = (text: string, at: number): string =>
    USERS_COLUMNS.includes(headings[at] ?? '') ? literal(text) : escaped(text).replace(/^ {2}/, '&emsp;');
  return [
    line(headings),
    line(headings.map((heading) => (RIGHT_ALIGNED.includes(heading) ? '---:' : '---'))),
    ...rows.map((cells) => line(cells.map(cell))),
  ];
}

function headline(comparison: Comparison): string {
  const budget = budgetVerdictOf(comparison);
  const ending = budget === null ? '' : comparison.budget?.broken ? ` **${budget}**` : ` ${budget}`;
  return `- ${escaped(titleOf(comparison))}: ${verdictOf(comparison)}.${ending}`;
}

function details(comparison: Comparison, top: number): string[] {
  const figures = figureCells(comparison).map(({ cells }) => cells);
  const opening = ['', `### ${escaped(titleOf(comparison))}`, '', ...table(FIGURE_HEADINGS, figures)];
  if (comparison.rows.length === 0) return opening;
  const { shown, rest } = rowCells(comparison.rows, top);
  const rows = shown.map(({ cells }) => cells);
  return [
    ...opening,
    '',
    `${tallyOf(comparison.rows)}:`,
    ...(rows.length === 0 ? [] : ['', ...table(ROW_HEADINGS, rows)]),
    ...(rest ? ['', `And ${rest}`] : []),
  ];
}

/** For a pull request's comment or a CI job's summary. It lists the `top` largest rows of each comparison. */
export function renderDiffMarkdown(diff: Diff, top: number): string {
  return [
    `## Memory: ${escaped(inputsOf(diff))}`,
    '',
    ...diff.comparisons.map(headline),
    ...diff.warnings.flatMap((warning) => ['', `> Warning: ${escaped(warning)}`]),
    ...diff.comparisons.flatMap((comparison) => details(comparison, top)),
    ...notesOf(diff).flatMap((note) => ['', escaped(note)]),
    '',
  ].join('\n');
}
