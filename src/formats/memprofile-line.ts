import { END_OF_REPORT, FIELD, FORMAT_NAME, NONE, STEPS_RECORDED, unspell } from '../core/memprofile-text.js';
import type { OutOfMemory } from '../core/oom/post-mortem.js';
import { OOM_CAUSES } from '../core/oom/post-mortem.js';
import { readSite, rowReader, SITE, type UnnamedRow } from './memprofile-row.js';
import { singleSpaced } from './pasted-text.js';
import { SIZE } from './rounded-sizes.js';

export interface Figure {
  /** The word that opens the line, such as `Tensors` or `Gap`. */
  heading: string;
  name: string | null;
  size: string;
  bytes: number;
  isRounded: boolean;
}

/** What one line says. `prefix` is what came before it on the line. */
export type Line =
  | UnnamedRow
  | { type: 'storage'; prefix: string; device: string }
  | { type: 'totals'; prefix: string; elements: number; size: string }
  | { type: 'allocated'; device: string; size: string | null }
  | ({ type: 'figure' } & Figure)
  | { type: 'title'; prefix: string; text: string }
  | { type: 'format'; version: string }
  | { type: 'steps'; steps: number }
  | { type: 'folder'; cwd: string }
  | { type: 'warning'; message: string }
  | { type: 'failure'; outOfMemory: OutOfMemory }
  | { type: 'header' | 'rule' | 'end' | 'other' };

const BYTES = `(\\d{1,16}|${NONE})`;

type Reader = (fields: string[], prefix: string, cwd: string | undefined) => Line;

function readFailure([named, ...fields]: string[], _prefix: string, cwd: string | undefined): Line {
  const bytesAt = (at: number): number | null => (fields[at] === NONE ? null : Number(fields[at]));
  const outOfMemory: OutOfMemory = {
    cause: OOM_CAUSES.find((cause) => cause === named) ?? 'unknown',
    requestedBytes: bytesAt(0),
    inUseBytes: bytesAt(1),
    limitBytes: bytesAt(2),
    largestFreeBytes: bytesAt(3),
    site: readSite(fields[4] ?? NONE, cwd),
  };
  return { type: 'failure', outOfMemory };
}

/**
 * Each pattern is anchored at the line's end. A user's text there is in quotes, so it cannot pass for another type of
 * line.
 */
const READERS = (
  [
    [`Storage on (${FIELD})`, ([device = ''], prefix) => ({ type: 'storage', prefix, device: unspell(device) })],
    [
      `Total Tensors: ?(\\d{1,16}) ?Used Memory: ?(${SIZE})`,
      ([elements, size = ''], prefix) => ({ type: 'totals', prefix, elements: Number(elements), size }),
    ],
    [
      `The allocated memory on (${FIELD}): (?:(${SIZE})|not measured)`,
      ([device = '', size]) => ({ type: 'allocated', device: unspell(device), size: size ?? null }),
    ],
    [
      `(Gap|Allocated|Tensors|Beyond): (?:("[^"]*"|[^:"]+) )?(${SIZE}) (~?)(-?\\d{1,16}) bytes`,
      ([heading = '', name, size = '', rounded, bytes]) => ({
        type: 'figure',
        heading,
        name: name === undefined ? null : unspell(name),
        size,
        bytes: Number(bytes),
        isRounded: rounded === '~',
      }),
    ],
    ['Element type Size Used MEM(?: Count Category [\\w ]{1,200})?', () => ({ type: 'header' })],
    [`${FORMAT_NAME} (\\d[\\w.-]{0,20})`, ([version = '']) => ({ type: 'format', version })],
    [`${STEPS_RECORDED} (\\d{1,15})`, ([steps]) => ({ type: 'steps', steps: Number(steps) })],
    [`Recorded in folder: (${FIELD})`, ([cwd = '']) => ({ type: 'folder', cwd: unspell(cwd) })],
    ['Recorded warning: ("[^"]*")', ([message = '']) => ({ type: 'warning', message: unspell(message) })],
    [
      `Recorded failure: cause=([a-z-]+) requested=${BYTES} in-use=${BYTES} limit=${BYTES} largest-free=${BYTES} line=(${SITE})`,
      readFailure,
    ],
    [END_OF_REPORT, () => ({ type: 'end' })],
    ['-{8}', () => ({ type: 'rule' })],
  ] satisfies [string, Reader][]
).map(([pattern, read]): [RegExp, Reader] => [new RegExp(`${pattern}$`), read]);

function readTitle(line: string): Line {
  const opening = line.indexOf('===');
  let [start, end] = [opening, line.length];
  while (line[start] === '=') start++;
  while (line[end - 1] === '=') end--;
  const text = line.slice(start, end).trim();
  return text === '' ? { type: 'rule' } : { type: 'title', prefix: line.slice(0, opening), text };
}

/** Reads lines that are trimmed. `cwd` is the folder that their paths start from. */
export function lineReader(cwd: string | undefined): (line: string) => Line {
  const readRow = rowReader(cwd);
  return (text) => {
    const row = readRow(text);
    if (row) return row;
    const line = singleSpaced(text);
    for (const [pattern, read] of READERS) {
      const match = pattern.exec(line);
      if (match) return read(match.slice(1), line.slice(0, match.index), cwd);
    }
    return line.endsWith('===') ? readTitle(line) : { type: 'other' };
  };
}
