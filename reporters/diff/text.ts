import type { Comparison, Diff } from '../../src/core/diff/diff.js';
import { printable } from '../../src/core/printable.js';
import { drawnRows, fitTable, type Width } from '../text/fit.js';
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
} from './wording.js';

export interface DiffTextOptions {
  /** How many rows to list for each comparison. */
  top: number;
  colour: boolean;
  width?: Width;
}

type Paint = (text: string, growth: number) => string;

/** The columns that a narrow terminal does without, the least needed first. */
const SPARE = ['Before', 'After', 'Category', 'Count'];
const [RED, GREEN, PLAIN] = ['\x1b[31m', '\x1b[32m', '\x1b[39m'];

const inColour: Paint = (text, growth) => (growth === 0 ? text : `${growth > 0 ? RED : GREEN}${text}${PLAIN}`);

/** Plain columns, since a listing may be long. Those with nothing in them are left out. */
function columns(all: string[], rows: Cells[], paint: Paint, width: Width): string[] {
  const used = all.flatMap((_, at) => (rows.some(({ cells }) => cells[at]) ? at : []));
  const [headings = [], ...body] = [all, ...rows.map(({ cells }) => cells)].map((cells) =>
    used.map((at) => cells[at] ?? ''),
  );
  const placesOf = (names: string[]): number[] => names.map((name) => headings.indexOf(name)).filter((at) => at >= 0);
  const text = headings.includes('Name') ? placesOf(['Name', 'Shape', 'Line']) : [0];
  const spare = headings.includes('Name') ? placesOf(SPARE).map((at) => [at, headings[at] ?? ''] as const) : [];
  const table = fitTable([headings, ...body], { text, spare }, width);
  const lines = drawnRows(
    table,
    (at) => RIGHT_ALIGNED.includes(headings[at] ?? ''),
    (cell, at, row) => (headings[at] === 'Change' ? paint(cell, rows[row - 1]?.growth ?? 0) : cell),
  );
  return [...lines, ...table.notes];
}

function headline(comparison: Comparison, paint: Paint): string {
  const verdict = paint(verdictOf(comparison), growthOf(comparison.tensorBytes));
  const budget = budgetVerdictOf(comparison);
  const ending = budget === null ? '' : ` ${paint(budget, comparison.budget?.broken ? 1 : 0)}`;
  return `${printable(titleOf(comparison))}: ${verdict}.${ending}`;
}

function details(comparison: Comparison, top: number, paint: Paint, width: Width): string[] {
  const figures = columns([titleOf(comparison), ...FIGURE_HEADINGS.slice(1)], figureCells(comparison), paint, width);
  if (comparison.rows.length === 0) return ['', ...figures];
  const { shown, rest } = rowCells(comparison.rows, top);
  const listing = shown.length === 0 ? [] : columns(ROW_HEADINGS, shown, paint, width);
  return ['', ...figures, '', `${tallyOf(comparison.rows)}:`, ...listing, ...(rest ? [`… and ${rest}`] : [])];
}

export function renderDiffText(diff: Diff, { top, colour, width = Infinity }: DiffTextOptions): string {
  const paint: Paint = colour ? inColour : (text) => text;
  const notes = notesOf(diff);
  return [
    printable(inputsOf(diff)),
    ...diff.comparisons.map((comparison) => headline(comparison, paint)),
    ...diff.warnings.map((warning) => `Warning: ${printable(warning)}`),
    ...diff.comparisons.flatMap((comparison) => details(comparison, top, paint, width)),
    ...(notes.length > 0 ? ['', ...notes] : []),
    '',
  ].join('\n');
}
