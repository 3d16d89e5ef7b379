import { CATEGORIES } from '../../src/core/categories.js';
import type { Kind, KindCounts } from '../../src/core/live-set.js';
import { FOLDED_NAME } from '../../src/core/memprofile-text.js';
import { printable } from '../../src/core/printable.js';
import { siteOf } from '../../src/core/rows.js';
import { formatShape, type Snapshot, type TensorRow } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { layerOf } from '../../src/core/views/by-layer.js';
import type { PageRow, RowAmounts, TextId } from './page-data.js';

const MAX_TEXT_LENGTH = 240;
/** What a row, and each mention of it, take of the page at most, apart from their texts. */
const [ROW_BYTES, AMOUNT_BYTES] = [82, 26];
const COSTLY_CHARACTER = /[^ -~]|[<"\\]/g;

/** The page's texts, each once. */
export class Texts {
  readonly list = [''];
  /** An upper bound on the bytes that the texts take in the page. */
  bytes = 0;
  readonly #ids = new Map<string | null, TextId>([[null, 0]]);

  idOf(text: string | null): TextId {
    let id = this.#ids.get(text);
    if (id !== undefined) return id;
    const whole = printable(text ?? '');
    const half = MAX_TEXT_LENGTH / 2;
    const shown = whole.length > MAX_TEXT_LENGTH ? `${whole.slice(0, half)}…${whole.slice(-half)}` : whole;
    id = this.list.push(shown) - 1;
    this.#ids.set(text, id);
    this.bytes += shown.length + 3 + 5 * (shown.match(COSTLY_CHARACTER)?.length ?? 0);
    return id;
  }
}

interface Row {
  fields: Omit<TensorRow, 'count' | 'bytes'>;
  device: string;
  inferred: boolean;
  mentions: number;
  aliveBytes: number;
  highestBytes: number;
  /** Its position in the page, or that of the row that it is folded into. */
  at: number;
}

export type Amounts = [row: Row, count: number, bytes: number][];

function fieldsOf(kind: Kind): Row['fields'] {
  const { name, category, role, shape, dtype, owner, op, layer } = kind;
  return { name, category, role, shape, dtype, owner, op, layer, site: siteOf(kind) };
}

/** Gathers the rows of every snapshot and step, and keeps as many of the largest as the page has room for. */
export class PageRows {
  readonly #cwd: string | undefined;
  readonly #rows = new Map<string, Row>();
  readonly #rowsOfKinds = new Map<Kind, Row>();

  constructor(cwd: string | undefined) {
    this.#cwd = cwd;
  }

  ofSnapshot({ devices }: Snapshot): Amounts {
    return devices.flatMap(({ device, tensors }) =>
      tensors.map((tensor): Amounts[number] => {
        const row = this.#rowOf(tensor, device);
        row.mentions++;
        row.highestBytes = Math.max(row.highestBytes, tensor.bytes);
        return [row, tensor.count, tensor.bytes];
      }),
    );
  }

  /** Takes the timeline's changes, in order. */
  ofChanges(changes: KindCounts): Amounts {
    const amounts: Amounts = [];
    for (const [kind, change] of changes) {
      const row = this.#rowsOfKinds.get(kind) ?? this.#rowOf(fieldsOf(kind), kind.device);
      this.#rowsOfKinds.set(kind, row);
      row.mentions++;
      row.aliveBytes += change * kind.bytes;
      row.highestBytes = Math.max(row.highestBytes, row.aliveBytes);
      amounts.push([row, change, change * kind.bytes]);
    }
    return amounts;
  }

  /** Call it once all amounts are gathered. The rows, their amounts and all texts then take about `maxBytes`. */
  place(texts: Texts, maxBytes: number): { rows: PageRow[]; folded: boolean } {
    const id = (text: string | null): TextId => texts.idOf(text);
    const rows = CATEGORIES.map((category): PageRow => [id(FOLDED_NAME), category, 'other', 0, 0, 0, 0, 0, 0, 0]);
    let bytes = 0;
    for (const row of [...this.#rows.values()].sort((a, b) => b.highestBytes - a.highestBytes)) {
      const { name, category, role, shape, dtype, site, owner } = row.fields;
      bytes += ROW_BYTES + AMOUNT_BYTES * row.mentions;
      if (bytes + texts.bytes > maxBytes) return { rows, folded: true };
      const line = site && formatSite({ file: site.file, line: site.line }, this.#cwd);
      const what = [id(name), category, role, row.inferred ? 1 : 0, id(formatShape(shape)), id(dtype)] as const;
      row.at = rows.push([...what, id(layerOf(row.fields)), id(line), id(row.device), id(owner)]) - 1;
    }
    return { rows, folded: false };
  }

  #rowOf(fields: Row['fields'], device: string): Row {
    const { name, category, role, shape, dtype, layer, site, owner } = fields;
    const key = [name, category, role, shape, dtype, layer, site?.file, site?.line, owner, device];
    const text = key.join('\0');
    let row = this.#rows.get(text);
    if (!row) {
      const at = CATEGORIES.indexOf(category);
      row = { fields, device, inferred: false, mentions: 0, aliveBytes: 0, highestBytes: 0, at };
      this.#rows.set(text, row);
    }
    // A line's first tensors have their stacks read, and later ones inherit them. They are one row all the same.
    row.inferred ||= site?.inferred === true;
    return row;
  }
}

/** Packs amounts for the page. Call it only after their rows have been given their positions. */
export function packAmounts(amounts: Amounts): RowAmounts {
  const sums = new Map<number, [count: number, bytes: number]>();
  for (const [{ at }, count, bytes] of amounts) {
    const [countSoFar, bytesSoFar] = sums.get(at) ?? [0, 0];
    sums.set(at, [countSoFar + count, bytesSoFar + bytes]);
  }
  return [...sums].flatMap(([at, [count, bytes]]) => (count === 0 && bytes === 0 ? [] : [at, count, bytes]));
}
