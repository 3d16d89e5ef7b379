import { CATEGORIES } from '../../src/core/categories.js';
import { FOLDED_NAME, NONE, spellField } from '../../src/core/memprofile-text.js';
import { formatShape, type TensorRow, totalsOf } from '../../src/core/snapshot.js';
import { type Site, shortPath } from '../../src/core/source-lines.js';
import { formatMemlabSize } from '../../src/core/units.js';
import { joinCells, padded, widthOf } from '../text/columns.js';
import { drawnRows, fitTable, type Width } from '../text/fit.js';

interface Column {
  heading: string;
  /** A longer cell pushes the rest of its own line along. */
  maxWidth: number;
  right?: true;
  cell(row: TensorRow, cwd: string | undefined): string;
}

export function spellSite(site: Site | null, cwd: string | undefined): string {
  return site ? `${site.inferred ? '~' : ''}${spellField(`${shortPath(site.file, cwd)}:${site.line}`)}` : NONE;
}

/** Exact bytes, or `~` before those that were worked out from a rounded size. */
export function spellBytes(bytes: number, roundingBytes: number | undefined): string {
  return roundingBytes === undefined ? String(bytes) : `~${bytes}`;
}

function spellName({ name, owner }: TensorRow): string {
  return owner === null ? spellField(name) : `${spellField(name)}(->${spellField(owner)})`;
}

const COLUMNS: Column[] = [
  { heading: 'Element type', maxWidth: 44, cell: spellName },
  { heading: 'Size', maxWidth: 24, right: true, cell: (row) => formatShape(row.shape) },
  { heading: 'Used MEM', maxWidth: 8, right: true, cell: (row) => formatMemlabSize(row.bytes) },
  { heading: 'Count', maxWidth: 9, right: true, cell: (row) => `x${row.count}` },
  { heading: 'Category', maxWidth: 11, cell: (row) => `${row.inferred ? '~' : ''}${row.category}` },
  { heading: 'Role', maxWidth: 9, cell: (row) => row.role },
  { heading: 'Bytes', maxWidth: 14, right: true, cell: (row) => spellBytes(row.bytes, row.roundingBytes) },
  { heading: 'Dtype', maxWidth: 9, cell: (row) => spellField(row.dtype) },
  { heading: 'Line', maxWidth: 28, cell: (row, cwd) => spellSite(row.site, cwd) },
  { heading: 'Layer', maxWidth: 24, cell: (row) => spellField(row.layer) },
  { heading: 'Op', maxWidth: 0, cell: (row) => spellField(row.op) },
];

/** No row's line is shorter, which bounds how many are worth formatting. */
export const SHORTEST_ROW = COLUMNS.reduce((sum, { heading }) => sum + heading.length + 2, -4);

export interface RowTable {
  heading: string;
  line(row: TensorRow): string;
}

/** Columns as wide as `rows` need. */
export function rowTable(rows: readonly TensorRow[], cwd: string | undefined): RowTable {
  const columns = COLUMNS.map(({ heading, maxWidth, cell, right = false }) => {
    const widest = widthOf(rows, (row) => cell(row, cwd), maxWidth);
    return { heading, cell, right, width: Math.max(heading.length, widest) };
  });
  return {
    heading: joinCells(columns.map((column) => padded(column.heading, column))),
    line: (row) => joinCells(columns.map((column) => padded(column.cell(row, cwd), column))),
  };
}

/** The least needed first. A tensor with no name of its own is named after its layer and op. */
const SPARE = ['Layer', 'Op', 'Bytes', 'Dtype', 'Role', 'Category', 'Count'];

/** The heading and the rows within a terminal's width. */
export function fittedRows(
  rows: readonly TensorRow[],
  cwd: string | undefined,
  width: Width,
): { lines: string[]; notes: string[] } {
  const headings = COLUMNS.map(({ heading }) => heading);
  const table = fitTable(
    [headings, ...rows.map((row) => COLUMNS.map(({ cell }) => cell(row, cwd)))],
    {
      text: ['Element type', 'Line', 'Layer'].map((heading) => headings.indexOf(heading)),
      spare: SPARE.map((heading) => [headings.indexOf(heading), heading]),
    },
    width,
  );
  return { lines: drawnRows(table, (at) => COLUMNS[at]?.right === true), notes: table.notes };
}

/** One row for each category of `rows`, with the same bytes and elements. */
export function foldRows(rows: readonly TensorRow[]): TensorRow[] {
  const blank = {
    name: FOLDED_NAME,
    role: 'other',
    dtype: null,
    count: 1,
    owner: null,
    op: null,
    layer: null,
  } as const;
  return CATEGORIES.flatMap((category) => {
    const members = rows.filter((row) => row.category === category);
    const { elements, tensorBytes } = totalsOf(members);
    return members.length === 0 ? [] : { ...blank, category, shape: [elements], bytes: tensorBytes, site: null };
  });
}
