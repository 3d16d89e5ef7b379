import type { Comparison, Diff } from '../../src/core/diff/diff.js';
import { printable } from '../../src/core/printable.js';
import { joinCells, padded, widthOf } from '../text/columns.js';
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
}

type Paint = (text: string, growth: number) => string;

const MAX_COLUMN_WIDTH = 48;
const [RED, GREEN, PLAIN] = ['\x1b[31m', '\x1b[32m', '\x1b[39m'];

const inColour: Paint = (text, growth) => (growth === 0 ? text : `${growth > 0 ? RED : GREEN}${text}${PLAIN}`);

/** Plain columns, since a listing may be long. Those with nothing in them are left out. */
function columns(headings: string[], rows: Cells[], paint: Paint): string[] {
  const lines = [{ cells: headings, growth: 0 }, ...rows].map(({ cells, growth }) => ({
    cells: cells.map(printable),
    growth,
  }));
  const used = headings.flatMap((heading, at) => {
    const width = widthOf(lines, ({ cells }) => cells[at] ?? '', MAX_COLUMN_WIDTH);
    return rows.some(({ cells }) => cells[at]) ? { heading, at, width, right: RIGHT_ALIGNED.includes(heading) } : [];
  });
  return lines.map(({ cells, growth }) =>
    joinCells(
      used.map((column) => {
        const text = padded(cells[column.at] ?? '', column);
        return column.heading === 'Change' ? paint(text, growth) : text;
      }),
    ),
  );
}

function headline(comparison: Comparison, paint: Paint): string {
  const verdict = paint(verdictOf(comparison), growthOf(comparison.tensorBytes));
  const budget = budgetVerdictOf(comparison);
  const ending = budget === null ? '' : ` ${paint(budget, comparison.budget?.broken ? 1 : 0)}`;
  return `${printable(titleOf(comparison))}: ${verdict}.${ending}`;
}

function details(comparison: Comparison, top: number, paint: Paint): string[] {
  const figures = columns([titleOf(comparison), ...FIGURE_HEADINGS.slice(1)], figureCells(comparison), paint);
  if (comparison.rows.length === 0) return ['', ...figures];
  const { shown, rest } = rowCells(comparison.rows, top);
  const listing = shown.length === 0 ? [] : columns(ROW_HEADINGS, shown, paint);
  return ['', ...figures, '', `${tallyOf(comparison.rows)}:`, ...listing, ...(rest ? [`… and ${rest}`] : [])];
}

export function renderDiffText(diff: Diff, { top, colour }: DiffTextOptions): string {
  const paint: Paint = colour ? inColour : (text) => text;
  const notes = notesOf(diff);
  return [
    printable(inputsOf(diff)),
    ...diff.comparisons.map((comparison) => headline(comparison, paint)),
    ...diff.warnings.map((warning) => `Warning: ${printable(warning)}`),
    ...diff.comparisons.flatMap((comparison) => details(comparison, top, paint)),
    ...(notes.length > 0 ? ['', ...notes] : []),
    '',
  ].join('\n');
}
