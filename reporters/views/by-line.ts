import { printable } from '../../src/core/printable.js';
import { cwdOf, type Profile } from '../../src/core/profile.js';
import { bytesOf, type Snapshot } from '../../src/core/snapshot.js';
import { formatSite, shortPath } from '../../src/core/source-lines.js';
import { shareOf } from '../../src/core/units.js';
import type { LineFigures, LineView } from '../../src/core/views/by-line.js';
import { columnLines } from '../text/columns.js';
import { drawnRows, fitTable, type Width } from '../text/fit.js';
import { momentOf, paragraphs, shareCell, sizeCell, titleLine } from './shared.js';

export interface SourceFile {
  /** Null where the file cannot be read. */
  lines: string[] | null;
  changedSinceRun: boolean;
}

const TOP_LINES = 5;
const TOP_FORWARD_LINES = 10;
/** The source that is shown on each side of a line with figures. */
const CONTEXT_LINES = 3;
const MAX_SOURCE_WIDTH = 100;

function heldCell({ heldBytes, inferred }: LineFigures): string {
  return `${inferred ? '~' : ''}${sizeCell(heldBytes)}`;
}

function topLines({ lines, withoutLineBytes, totalBytes }: LineView, cwd: string | undefined, width: Width): string[] {
  const holders = lines.filter(({ heldBytes }) => heldBytes > 0).sort((a, b) => b.heldBytes - a.heldBytes);
  const rest = holders.slice(TOP_LINES).map(({ heldBytes }) => ({ bytes: heldBytes }));
  const sum = (name: string, bytes: number): string[][] =>
    bytes === 0 ? [] : [[name, sizeCell(bytes), shareCell(shareOf(bytes, totalBytes))]];
  const cells = [
    ['Line', 'Held', 'Share'],
    ...holders
      .slice(0, TOP_LINES)
      .map((at) => [formatSite({ file: at.file, line: at.line }, cwd), heldCell(at), shareCell(at.share)]),
    ...sum('the other lines', bytesOf(rest)),
    ...sum('(no line)', withoutLineBytes),
    ...sum('Total', totalBytes),
  ];
  const table = fitTable(cells, { text: [0] }, width);
  return [...drawnRows(table, (at) => at > 0), ...table.notes];
}

/** Empty where every tensor is held by the line that it belongs to. */
function forwardLines(
  { lines, withoutLineBytes, totalBytes }: LineView,
  cwd: string | undefined,
  width: Width,
): string[] {
  if (!lines.some(({ causedBytes }) => causedBytes > 0)) return [];
  const owners = lines
    .map(({ file, line, heldBytes, causedBytes, lentBytes }) => ({
      file,
      line,
      bytes: heldBytes - lentBytes + causedBytes,
    }))
    .filter(({ bytes }) => bytes > 0)
    .sort((a, b) => b.bytes - a.bytes);
  const row = (name: string, bytes: number): string[] => [name, sizeCell(bytes), shareCell(shareOf(bytes, totalBytes))];
  const restBytes = bytesOf(owners.slice(TOP_FORWARD_LINES)) + withoutLineBytes;
  const cells = [
    ['By forward line', 'Held for it', 'Share'],
    ...owners.slice(0, TOP_FORWARD_LINES).map(({ bytes, ...site }) => row(formatSite(site, cwd), bytes)),
    ...(restBytes > 0 ? [row('the rest', restBytes)] : []),
  ];
  const table = fitTable(cells, { text: [0] }, width);
  return [...drawnRows(table, (at) => at > 0), ...table.notes];
}

function shownNumbers(lines: LineFigures[], source: string[] | null): number[] {
  const numbers = new Set(lines.map(({ line }) => line));
  for (const { line } of lines) {
    const last = Math.min(line + CONTEXT_LINES, source?.length ?? 0);
    for (let near = Math.max(1, line - CONTEXT_LINES); near <= last; near++) numbers.add(near);
  }
  return [...numbers].sort((a, b) => a - b);
}

function sourceText(line: string | undefined, width: number): string {
  const text = line?.replaceAll('\t', '  ') ?? '';
  return printable(text.length > width ? `${text.slice(0, width)}…` : text);
}

function fileListing(
  title: string,
  lines: LineFigures[],
  file: SourceFile | undefined,
  hasTotals: boolean,
  width: Width,
): string[] {
  const source = file?.lines ?? null;
  const byNumber = new Map(lines.map((figures) => [figures.line, figures]));
  const numbers = shownNumbers(lines, source).flatMap((number, at, all) =>
    source && at > 0 && all[at - 1] !== number - 1 ? [null, number] : [number],
  );
  const row = (number: number | null): string[] => {
    const at = byNumber.get(number ?? -1);
    const figures = at ? [sizeCell(at.allocatedBytes), heldCell(at), sizeCell(at.peakBytes)] : ['', '', ''];
    return [...figures, number === null ? '…' : String(number)];
  };
  const rows = [['Allocated', 'Held', 'Peak', 'Line'], ...numbers.map(row)];
  const [heading = '', ...table] = columnLines(
    hasTotals ? rows : rows.map((cells) => cells.filter((_, at) => at % 2)),
    0,
  );
  const room = Math.max(0, Math.min(MAX_SOURCE_WIDTH, (width ?? Infinity) - `${heading}  …`.length));
  const state = !source
    ? ' (cannot be read here)'
    : file?.changedSinceRun
      ? ' (changed since the run began: its lines may have moved)'
      : '';
  return [
    printable(title) + state,
    heading,
    ...table.map((figures, at) => `${figures}  ${sourceText(source?.[(numbers[at] ?? 0) - 1], room)}`.trimEnd()),
  ];
}

function notesOf({ source }: Profile, snapshot: Snapshot, { lines }: LineView): string[] {
  if (source === 'pytorch_memlab') return ['A pytorch_memlab report names no source lines.'];
  return [
    ...(source === 'capture' ? ['Allocated: all that the line made in the whole run, however soon it was freed.'] : []),
    `Held: what it made that is alive at ${momentOf(snapshot)}.`,
    source === 'capture'
      ? 'Peak: all tensors, at their highest while it ran.'
      : "Each line's allocation, and the peak while it ran, need the capture.",
    ...(lines.some(({ causedBytes }) => causedBytes > 0)
      ? [
          "By forward line: a backward tensor counts for its forward op, and a built-in layer's for the line that added it.",
        ]
      : []),
    ...(lines.some(({ inferred }) => inferred) ? ['~ marks a line that was carried over from a like call.'] : []),
  ];
}

/** `sources` holds the files that the view names. The file that holds the most comes first. */
export function renderByLine(
  profile: Profile,
  snapshot: Snapshot,
  view: LineView,
  sources: ReadonlyMap<string, SourceFile>,
  width: Width = Infinity,
): string {
  const cwd = cwdOf(profile);
  const files = new Map<string, LineFigures[]>();
  for (const figures of view.lines) if (!files.get(figures.file)?.push(figures)) files.set(figures.file, [figures]);
  const heldIn = (lines: LineFigures[]): number => lines.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
  const listings = [...files]
    .sort(([, a], [, b]) => heldIn(b) - heldIn(a))
    .map(([file, lines]) =>
      fileListing(shortPath(file, cwd), lines, sources.get(file), profile.recording !== null, width),
    );
  return paragraphs(
    [titleLine('line', snapshot, view.totalBytes)],
    view.totalBytes > 0 ? topLines(view, cwd, width) : [],
    forwardLines(view, cwd, width),
    ...listings,
    notesOf(profile, snapshot, view),
  );
}
