import { getBorderCharacters, table } from 'table';
import { printable } from '../src/core/printable.js';

/** A few rows under a heading, with the first `textColumns` to the left and the figures to the right. Not for long lists. */
export function smallTable(rows: readonly (readonly string[])[], textColumns = 1): string {
  const columns = (rows[0] ?? []).map((_, at) => ({
    alignment: at < textColumns ? ('left' as const) : ('right' as const),
    paddingLeft: 2,
    paddingRight: 1,
  }));
  const cells = rows.map((row) => row.map(printable));
  const text = table(cells, {
    border: getBorderCharacters('void'),
    columns,
    drawHorizontalLine: () => false,
    drawVerticalLine: () => false,
  });
  return text.replace(/ +$/gm, '');
}
