// Fits a table to the terminal. No name is cut: it loses a common prefix to a key, or goes on in the next line.
import { printable } from '../../src/core/printable.js';
import { displayWidth, joinCells, padded, widthOf } from './columns.js';
import { commonPrefixes } from './common-prefixes.js';

/** The columns that output may take. Infinity for a file, and null where no terminal says, as in a CI log. */
export type Width = number | null;

/** Columns are given by their positions. */
export interface TableLayout {
  /** Those that hold users' text, with the names first. */
  text: readonly number[];
  /** Those that may be left out, the least needed first, each with what to call it then. */
  spare?: readonly (readonly [at: number, name: string])[];
  /** The spaces between columns, and before the first. */
  gap?: number;
  margin?: number;
}

export interface FittedTable {
  /** The columns that are kept. */
  columns: number[];
  /** For each row, the cells of each line that it takes. */
  rows: string[][][];
  /** For beneath the table: the key to the prefixes, and what was left out. */
  notes: string[];
}

/** Where no terminal gives a width, only a table with a longer name than this is fitted, and to this width. */
const LONG_NAME = 64;
const USUAL_WIDTH = 120;
/** Spare columns go until a name can have this much of the width. */
const NAME_SHARE = 0.4;
const NARROWEST_TEXT = 12;
const INDENT = '  ';
/** Where to break a text, from the best place to the worst: after a step of a path, a word, or any character. */
const BREAKS = [/(?<=[/\\])|(?<=\S )(?![^(]{0,80}\))|(?=\(->)/, /(?<=[ ._-])|(?<=[a-z])(?=[A-Z])/, /(?:)/u];

/** Later lines are indented. */
function broken(text: string, width: number): string[] {
  if (displayWidth(text) <= width) return [text];
  const indent = ' '.repeat(Math.min(Math.max(0, text.search(/\S/)), width / 4)) + INDENT;
  const lines = [''];
  const add = (piece: string, level: number): void => {
    const line = lines.at(-1) ?? '';
    const fitsAfter = (start: string): boolean => displayWidth(start + piece.replace(/ $/, '')) <= width;
    const places = BREAKS[level];
    if (fitsAfter(line)) lines[lines.length - 1] += piece;
    else if (!places || (line.trim() !== '' && fitsAfter(indent))) lines.push(indent + piece);
    else for (const part of piece.split(places)) add(part, level + 1);
  };
  add(text, 0);
  return lines.map((line) => line.trimEnd());
}

export function fitTable(cells: readonly (readonly string[])[], layout: TableLayout, given: Width): FittedTable {
  const { text, spare = [], gap = 2, margin = 0 } = layout;
  let rows = cells.map((row) => row.map(printable));
  let columns = (rows[0] ?? []).map((_, at) => at);
  const measure = (): number[] => (rows[0] ?? []).map((_, at) => widthOf(rows, (row) => row[at] ?? '', Infinity));
  let widths = measure();
  const width = (given ?? ((widths[text[0] ?? -1] ?? 0) > LONG_NAME ? USUAL_WIDTH : Infinity)) - margin;
  /** Whether the table fits if the names take no more than `room`, and other text no more than `otherRoom`. */
  const fits = (room: number, otherRoom = room): boolean => {
    const most = (at: number): number => (at === text[0] ? room : text.includes(at) ? otherRoom : Infinity);
    return columns.reduce((sum, at) => sum + gap + Math.min(widths[at] ?? 0, most(at)), -gap) <= width;
  };
  if (fits(Infinity)) return { columns, rows: rows.map((row) => [row]), notes: [] };

  const nameRoom = Math.floor(width * NAME_SHARE);
  const leftOut: (readonly [number, string])[] = [];
  for (const column of spare) {
    // A spare column of text is not worth breaking lines for.
    if (fits(nameRoom, text.includes(column[0]) ? Infinity : nameRoom / 2)) break;
    columns = columns.filter((at) => at !== column[0]);
    leftOut.push(column);
  }

  const notes: string[] = [];
  if (!fits(Infinity)) {
    const keptText = text.filter((at) => columns.includes(at));
    const texts = rows.flatMap((row) => keptText.map((at) => row[at] ?? ''));
    const { shorten, key } = commonPrefixes(texts, nameRoom);
    rows = rows.map((row) => row.map((cell, at) => (keptText.includes(at) ? shorten(cell) : cell)));
    widths = measure();
    notes.push(...key);
  }
  if (leftOut.length > 0) {
    const names = leftOut.sort(([a], [b]) => a - b).map(([, name]) => name);
    notes.push(`Left out for width: ${names.join(', ')}. --output FILE has every column.`);
  }

  let room = width;
  while (room > NARROWEST_TEXT && !fits(room)) room--;
  const linesOf = (row: string[]): string[][] => {
    const parts = columns.map((at) => (text.includes(at) ? broken(row[at] ?? '', room) : [row[at] ?? '']));
    const length = Math.max(...parts.map((lines) => lines.length));
    return Array.from({ length }, (_, line) => parts.map((lines) => lines[line] ?? ''));
  };
  return { columns, rows: rows.map(linesOf), notes: notes.flatMap((note) => broken(note, width)) };
}

/** Draws a fitted table in plain columns, and gives the text of each row. `paint` may colour a padded cell. */
export function drawnRows(
  { columns, rows }: FittedTable,
  isRight: (column: number) => boolean,
  paint = (cell: string, _column: number, _row: number): string => cell,
): string[] {
  const lines = rows.flat();
  const layouts = columns.map((column, at) => ({
    column,
    width: widthOf(lines, (cells) => cells[at] ?? '', Infinity),
    right: isRight(column),
  }));
  const draw = (cells: string[], row: number): string =>
    joinCells(layouts.map((layout, at) => paint(padded(cells[at] ?? '', layout), layout.column, row)));
  return rows.map((ownLines, row) => ownLines.map((cells) => draw(cells, row)).join('\n'));
}
