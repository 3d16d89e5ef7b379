import { getBorderCharacters, table } from 'table';
import { printable } from '../../src/core/printable.js';
import type { DrawTable } from './columns.js';
import { fitTable, type TableLayout, type Width } from './fit.js';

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

const MARGIN = 2;

/** Draws as `smallTable` does, within the terminal's width. */
export function terminalTable(width: Width, spare: TableLayout['spare'] = []): DrawTable {
  return (rows, textColumns = 1) => {
    const text = Array.from({ length: textColumns }, (_, at) => at);
    const fitted = fitTable(rows, { text, spare, gap: MARGIN + 1, margin: MARGIN }, width);
    const notes = fitted.notes.map((note) => `${' '.repeat(MARGIN)}${note}\n`);
    return smallTable(fitted.rows.flat(), textColumns) + notes.join('');
  };
}
