// Plain columns, for files and for long listings, where the `table` package would be too slow.
import stringWidth from 'string-width';
import { printable } from '../../src/core/printable.js';

/** Draws a few rows, with the first `textColumns` to the left and the figures to the right. */
export type DrawTable = (rows: readonly (readonly string[])[], textColumns?: number) => string;

export interface ColumnLayout {
  width: number;
  right: boolean;
}

const ASCII = /^[ -~]*$/;

/** The columns that a text takes in a terminal. Nearly every cell is ASCII, for which `stringWidth` is needlessly slow. */
export function displayWidth(text: string): number {
  return ASCII.test(text) ? text.length : stringWidth(text);
}

/** The width of the widest cell, up to `maxWidth`. A longer cell pushes the rest of its own line along. */
export function widthOf<Row>(rows: readonly Row[], cellOf: (row: Row) => string, maxWidth: number): number {
  let width = 0;
  for (const row of rows) {
    width = Math.max(width, displayWidth(cellOf(row)));
    if (width >= maxWidth) return maxWidth;
  }
  return width;
}

export function padded(text: string, { width, right }: ColumnLayout): string {
  const padding = ' '.repeat(Math.max(0, width - displayWidth(text)));
  return right ? padding + text : text + padding;
}

export function joinCells(cells: readonly string[], between = '  '): string {
  return cells.join(between).trimEnd();
}

const MAX_NAME_WIDTH = 80;

/** A line for each row, with the first `textColumns` to the left and the figures to the right. */
export function columnLines(rows: readonly (readonly string[])[], textColumns = 1, between?: string): string[] {
  const cells = rows.map((row) => row.map(printable));
  const length = cells.reduce((longest, row) => Math.max(longest, row.length), 0);
  const columns = Array.from({ length }, (_, at) => ({
    width: widthOf(cells, (row) => row[at] ?? '', MAX_NAME_WIDTH),
    right: at >= textColumns,
  }));
  return cells.map((row) =>
    joinCells(
      columns.map((column, at) => padded(row[at] ?? '', column)),
      between,
    ),
  );
}

/** Indented and spaced as `smallTable` is, so that a summary looks the same in memprofile.txt as on the terminal. */
export const plainTable: DrawTable = (rows, textColumns) =>
  columnLines(rows, textColumns, '   ')
    .map((line) => `${`  ${line}`.trimEnd()}\n`)
    .join('');
