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
