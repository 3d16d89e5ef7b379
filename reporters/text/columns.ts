import { printable } from '../../src/core/printable.js';

/** Draws a few rows, with the first `textColumns` to the left and the figures to the right. */
export type DrawTable = (rows: readonly (readonly string[])[], textColumns?: number) => string;

/** A column of a plain listing. The `table` package is too slow for long ones. */
export interface ColumnLayout {
  width: number;
  right: boolean;
}

/** The width of the widest cell, up to `maxWidth`. A longer cell pushes the rest of its own line along. */
export function widthOf<Row>(rows: readonly Row[], cellOf: (row: Row) => string, maxWidth: number): number {
  let width = 0;
  for (const row of rows) {
    width = Math.max(width, cellOf(row).length);
    if (width >= maxWidth) return maxWidth;
  }
  return width;
}

export function padded(text: string, { width, right }: ColumnLayout): string {
  return right ? text.padStart(width) : text.padEnd(width);
}

export function joinCells(cells: readonly string[]): string {
  return cells.join('  ').trimEnd();
}

/** For the files that a running program refreshes, which cannot afford `table`. It takes no account of wide characters. */
export const plainTable: DrawTable = (rows, textColumns = 1) => {
  const cells = rows.map((row) => row.map(printable));
  const layouts = (cells[0] ?? []).map((_, at) => ({
    width: widthOf(cells, (row) => row[at] ?? '', Infinity),
    right: at >= textColumns,
  }));
  const lineOf = (row: string[]): string => layouts.map((layout, at) => `  ${padded(row[at] ?? '', layout)}`).join(' ');
  return cells.map((row) => `${lineOf(row).trimEnd()}\n`).join('');
};
