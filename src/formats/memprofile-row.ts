import { CATEGORIES, ROLES } from '../core/categories.js';
import { memoized } from '../core/memoized.js';
import { FIELD, NONE, unspell } from '../core/memprofile-text.js';
import { elementsOf, type TensorRow } from '../core/snapshot.js';
import type { Site } from '../core/source-lines.js';
import { singleSpaced } from './pasted-text.js';
import { guessAt, readSize, SIZE, sizeOfRow } from './rounded-sizes.js';

export const SITE = `~?(?:${FIELD})`;
/** Groups 3 to 12: count, `~` and category, role, `~` and bytes, dtype, site, layer, op. */
const OUR_COLUMNS = ` +x(\\d{1,15}) +(~?)([a-z]+) +([a-z]+) +(~?)(\\d{1,16}) +(${FIELD}) +(${SITE}) +(${FIELD}) +(${FIELD})`;
/** What someone wrote beside a pasted row. */
const REMARK = ' +(?:#|//|<-|←)[^"]{0,200}';
/** A row is matched from its end, since a log's prefix may come before the name, and a long name runs into the shape. */
const ROW = new RegExp(`\\(([\\d, ]{0,400})\\) *(${SIZE})(?:${OUR_COLUMNS}|${REMARK})?$`);
const SHAPE = /^ ?(?:\d{1,15}(?: ?, ?\d{1,15})* ?,? ?)?$/;
const OWNER_MARK = '(->';
const MAX_PREFIX_LENGTH = 400;
/** What quotes, comments, lists and diffs put before a line. No name of pytorch_memlab's opens with one. */
const MARKS = /^[>#%*/;|+•-][ >#%*/;|+•-]*(?=.)/;
/** The last character of a log's prefix. */
const PREFIX_END = /[ :\]>|#]/g;

/** A row whose `name` still holds all that came before the shape. */
export interface UnnamedRow {
  type: 'row';
  row: TensorRow;
  isForeign: boolean;
}

function nullable(field: string): string | null {
  return field === NONE ? null : unspell(field);
}

/** `cwd` makes a path whole again that the writer shortened. */
export function readSite(field: string, cwd: string | undefined): Site | null {
  const inferred = field.startsWith('~');
  const text = unspell(inferred ? field.slice(1) : field);
  const colon = text.lastIndexOf(':');
  const line = Number(text.slice(colon + 1));
  if (colon < 0 || !Number.isSafeInteger(line)) return null;
  const path = text.slice(0, colon);
  const isWhole = cwd === undefined || /^(?:[\\/<[]|[a-z][a-z\d+.-]*:)/i.test(path);
  const file = isWhole ? path : `${cwd}${cwd.startsWith('/') ? '/' : '\\'}${path}`;
  return inferred ? { file, line, inferred } : { file, line };
}

function readShape(sizes: string): readonly number[] | null {
  return SHAPE.test(singleSpaced(sizes)) ? (sizes.match(/\d+/g)?.map(Number) ?? []) : null;
}

/** Reads rows. They share their shapes, sites and words, which spares most of the garbage collector's work. */
export function rowReader(cwd: string | undefined): (line: string) => UnnamedRow | null {
  const shapeOf = memoized(readShape);
  const sizeOf = memoized(readSize);
  const siteOf = memoized((field: string) => readSite(field, cwd));
  const dtypeOf = memoized(nullable);
  const opOf = memoized(nullable);

  const foreignRow = (name: string, shape: readonly number[], size: string): TensorRow => {
    const { bytes, roundingBytes } = sizeOfRow(sizeOf(size), elementsOf(shape));
    const [category, role] = ['anonymous', 'other'] as const;
    // biome-ignore format: a literal of every field, since a spread would be several times slower
    return { name, category, role, shape, dtype: null, count: 1, bytes, owner: null, op: null, layer: null, site: null,
      inferred: true, roundingBytes };
  };

  const ourRow = (name: string, shape: readonly number[], match: RegExpExecArray): TensorRow | null => {
    const category = CATEGORIES.find((word) => word === match[5]);
    const role = ROLES.find((word) => word === match[6]);
    if (!category || !role) return null;
    const row: TensorRow = {
      name,
      category,
      role,
      shape,
      dtype: dtypeOf(match[9] ?? NONE),
      count: Number(match[3]),
      bytes: Number(match[8]),
      owner: null,
      op: opOf(match[12] ?? NONE),
      layer: nullable(match[11] ?? NONE),
      site: siteOf(match[10] ?? NONE),
    };
    if (match[4]) row.inferred = true;
    if (match[7]) row.roundingBytes = guessAt(sizeOf(match[2] ?? ''), row.bytes).roundingBytes;
    return row;
  };

  return (text) => {
    // Runs of spaces are collapsed only where needed, since doing it for every row takes longer than parsing the row.
    const line = text.includes('"') ? singleSpaced(text) : text;
    const match = ROW.exec(line);
    const shape = match && shapeOf(match[1] ?? '');
    if (!shape || match.index === 0 || match[2]?.startsWith('-')) return null;
    const head = singleSpaced(line.slice(0, match.index).trimEnd());
    const isForeign = match[3] === undefined;
    const row = isForeign ? foreignRow(head, shape, match[2] ?? '') : ourRow(head, shape, match);
    const isPossible = row && Number.isSafeInteger(row.bytes) && Number.isSafeInteger(row.count * elementsOf(shape));
    return isPossible ? { type: 'row', row, isForeign } : null;
  };
}

/** Matches `prefix` whatever its times, ranks and line numbers. */
function likeness(prefix: string): RegExp {
  const escaped = prefix.slice(-MAX_PREFIX_LENGTH).replace(/[^\w ]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/\d+/g, '\\d+')}`);
}

function lastField(text: string): string {
  const opening = text.endsWith('"') ? text.lastIndexOf('"', text.length - 2) : -1;
  return opening < 0 ? text.slice(text.lastIndexOf(' ') + 1) : text.slice(opening);
}

/** The longest prefix that all the rows have. Text that was copied by mouse may lack it on its first line. */
function prefixOf(rows: UnnamedRow[]): string {
  const heads = rows.slice(rows.length > 2 ? 1 : 0).map(({ row }) => row.name);
  const start = heads[0]?.slice(0, MAX_PREFIX_LENGTH).split(OWNER_MARK)[0] ?? '';
  const prefixes = [...start.matchAll(PREFIX_END)].map(({ index }) => start.slice(0, index + 1));
  const isShared = (prefix: string): boolean => {
    const pattern = likeness(prefix);
    return heads.every((head) => pattern.test(head));
  };
  return prefixes.findLast(isShared) ?? '';
}

/** Gives rows their names and owners. `known` is what a log or a quote put before another line of their table. */
export function nameRows(rows: UnnamedRow[], known: string | null): TensorRow[] {
  const prefix = known ?? prefixOf(rows);
  const whole = likeness(prefix);
  const touching = likeness(prefix.slice(prefix.lastIndexOf(' ') + 1));
  return rows.map(({ row, isForeign }) => {
    let head = row.name;
    if (head.endsWith(')')) {
      const inner = head.slice(0, -1);
      const ownerEnd = inner.endsWith('"') ? inner.length - lastField(inner).length : inner.length;
      const mark = inner.lastIndexOf(OWNER_MARK, ownerEnd);
      if (mark > 0) {
        row.owner = unspell(inner.slice(mark + OWNER_MARK.length));
        head = head.slice(0, mark);
      }
    }
    // Only pytorch_memlab's names hold unquoted spaces, and such a name can be told from a prefix only if that is known.
    if (isForeign && prefix === '') row.name = head;
    else if (isForeign && whole.test(head)) row.name = head.replace(whole, '') || head;
    else row.name = unspell(prefix === '' ? lastField(head) : lastField(head).replace(touching, ''));
    if (isForeign) row.name = row.name.replace(MARKS, '');
    return row;
  });
}
