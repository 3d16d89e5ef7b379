import { getBorderCharacters, table } from 'table';
import { printable } from '../../src/core/printable.js';
import type { DrawTable } from './columns.js';

/** For a terminal. Not for long lists. */
export const smallTable: DrawTable = (rows, textColumns = 1) => {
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
};
