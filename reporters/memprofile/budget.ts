import type { Snapshot } from '../../src/core/snapshot.js';
import { rowTable, SHORTEST_ROW } from './rows.js';
import { snapshotText } from './snapshot.js';

/** `diff` and a post-mortem read these, so they are the last to be folded. */
const FAVOURED_LABELS = ['peak', 'last', 'oom'];
const FAVOURED_WEIGHT = 8;
/** Spare bytes for the blank line, and for folded rows that get wider once other rows are listed beside them. */
const SLACK_BYTES = 64;

/** A TextEncoder would make an array buffer for each line, and the readings would count those as the program's. */
function utf8Length(text: string): number {
  let bytes = 0;
  for (const character of text) {
    const code = character.codePointAt(0) ?? 0;
    bytes += code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  }
  return bytes;
}

/** The first of `items`, as lines, while they fit in `maxBytes`. */
export function linesWithin<Item>(items: Iterable<Item>, maxBytes: number, lineOf: (item: Item) => string): string[] {
  const lines: string[] = [];
  let left = maxBytes;
  for (const item of items) {
    const line = lineOf(item);
    left -= utf8Length(line) + 1;
    if (left < 0) break;
    lines.push(line);
  }
  return lines;
}

function snapshotWithin(snapshot: Snapshot, cwd: string | undefined, maxBytes: number): string {
  const { devices } = snapshot;
  const candidates = devices.flatMap(({ tensors }) => tensors.slice(0, Math.ceil(maxBytes / SHORTEST_ROW)));
  const table = rowTable(candidates, cwd);
  const frameBytes = utf8Length(snapshotText(snapshot, table, [])) + SLACK_BYTES * devices.length;
  let left = maxBytes - frameBytes;
  const listed: string[][] = [];
  const fewestRowsFirst = [...devices.entries()].sort(([, a], [, b]) => a.tensors.length - b.tensors.length);
  for (const [done, [at, { tensors }]] of fewestRowsFirst.entries()) {
    const lines = linesWithin(tensors, left / (devices.length - done), table.line);
    left -= lines.reduce((sum, line) => sum + utf8Length(line) + 1, 0);
    listed[at] = lines;
  }
  return snapshotText(snapshot, table, listed);
}

/**
 * Each snapshot's text, with the smallest rows folded until all fit. Room that a small one does not need goes to the
 * others.
 */
export function snapshotsWithin(snapshots: Snapshot[], cwd: string | undefined, maxBytes: number): string[] {
  const claims = snapshots.map((snapshot, at) => {
    const weight = FAVOURED_LABELS.includes(snapshot.label) ? FAVOURED_WEIGHT : 1;
    const rows = snapshot.devices.reduce((sum, { tensors }) => sum + tensors.length, 0);
    return { snapshot, at, weight, need: rows / weight };
  });
  let bytesLeft = maxBytes;
  let weightLeft = claims.reduce((sum, { weight }) => sum + weight, 0);
  const texts: string[] = [];
  for (const { snapshot, at, weight } of claims.sort((a, b) => a.need - b.need)) {
    const text = snapshotWithin(snapshot, cwd, Math.max(0, (bytesLeft * weight) / weightLeft));
    bytesLeft -= utf8Length(text);
    weightLeft -= weight;
    texts[at] = text;
  }
  return texts;
}
