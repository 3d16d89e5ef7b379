import { CATEGORIES, ROLES } from '../core/categories.js';
import { FIELD, NONE, unspell } from '../core/memprofile-text.js';
import { elementsOf, type TensorRow } from '../core/snapshot.js';
import type { Site } from '../core/source-lines.js';
import { guessAt, readSize, SIZE, sizeOfRow } from './rounded-sizes.js';

export const SITE = `~?(?:${FIELD})`;
const OUR_COLUMNS = ` x(\\d{1,15}) (~?)([a-z]+) ([a-z]+) (~?)(\\d{1,16}) (${FIELD}) (${SITE}) (${FIELD}) (${FIELD})`;
/** Read from its end, since a prefix may come before the name, and a long name runs into the shape. */
const ROW = new RegExp(`\\(([\\d, ]{0,400})\\) ?(${SIZE})(?:${OUR_COLUMNS})?$`);
const SHAPE = /^ ?(?:\d{1,15}(?: ?, ?\d{1,15})* ?,? ?)?$/;
const OWNER_MARK = '(->';
const MAX_PREFIX_LENGTH = 400;

/** A row whose `name` still holds all that came before the shape. */
export interface UnnamedRow {
  row: TensorRow;
  isForeign: boolean;
}

function nullable(field: string | undefined): string | null {
  return field === undefined || field === NONE ? null : unspell(field);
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

export function readRow(line: string, cwd: string | undefined): UnnamedRow | null {
  const match = ROW.exec(line);
  if (!match || match.index === 0) return null;
  const [, sizes = '', size = '', count, guessed, categoryName, roleName, rounded, exact, dtype, site, layer, op] =
    match;
  if (!SHAPE.test(sizes) || size.startsWith('-')) return null;
  const shape = sizes.match(/\d+/g)?.map(Number) ?? [];
  const isForeign = count === undefined;
  const category = isForeign ? 'anonymous' : CATEGORIES.find((name) => name === categoryName);
  const role = isForeign ? 'other' : ROLES.find((name) => name === roleName);
  if (!category || !role) return null;

  const row: TensorRow = {
    name: line.slice(0, match.index).trimEnd(),
    category,
    role,
    shape,
    dtype: nullable(dtype),
    count: Number(count ?? 1),
    bytes: Number(exact ?? 0),
    owner: null,
    op: nullable(op),
    layer: nullable(layer),
    site: site === undefined || site === NONE ? null : readSite(site, cwd),
  };
  if (isForeign || guessed) row.inferred = true;
  if (isForeign) Object.assign(row, sizeOfRow(size, elementsOf(shape)));
  else if (rounded) Object.assign(row, guessAt(readSize(size), row.bytes));
  const isPossible = Number.isSafeInteger(row.bytes) && Number.isSafeInteger(row.count * elementsOf(shape));
  return isPossible ? { row, isForeign } : null;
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

/** Gives rows their names and owners. `prefix` is what a log or a quote put before another line of their table. */
export function nameRows(rows: UnnamedRow[], prefix: string): TensorRow[] {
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
    // Only a foreign name holds spaces outside quotes, and only a known prefix shows where it begins.
    if (isForeign && whole.test(head)) row.name = head.replace(whole, '') || head;
    else row.name = unspell(prefix === '' ? lastField(head) : lastField(head).replace(touching, ''));
    return row;
  });
}
