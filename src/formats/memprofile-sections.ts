import type { Table } from './memprofile-device.js';
import type { Line } from './memprofile-line.js';
import type { UnnamedRow } from './memprofile-row.js';
import { singleSpaced } from './pasted-text.js';

/** The lines of one snapshot. */
export interface Section {
  title: string | null;
  tables: Table[];
}

/** Python's warnings land between a title and its table, since pytorch_memlab touches every object. */
const PYTHON_WARNING = /Warning: |warnings\.warn/;
/** A log's prefix varies a little in length from line to line. */
const PREFIX_SLACK = 3;

/** Gathers lines into snapshots and their devices' tables, whichever of the lines that open them are missing. */
export class SectionBuilder {
  readonly #sections: Section[] = [];
  /** Rows that came with no other line of a table. */
  readonly #strays: UnnamedRow[][] = [];
  /** The totals of the tables that have rows. */
  readonly #totals = new Set<string>();
  #devices = new Set<string | null>();
  #title: { text: string; prefix: string } | null = null;
  #table: Table | null = null;

  add(line: Line, text: string): void {
    switch (line.type) {
      case 'title':
        this.#closeTable();
        this.#title = line;
        break;
      case 'header':
        this.#closeTable();
        this.#openSection();
        break;
      case 'storage':
        this.#openTable(line.device, line.prefix);
        break;
      case 'row':
        this.#unfinishedTable().rows.push(line);
        break;
      case 'totals':
        // Text that was copied by mouse often lacks the log prefix of its first line, so take the prefix from this one.
        Object.assign(this.#unfinishedTable(), { totals: line, prefix: line.prefix });
        break;
      case 'allocated':
        if (!this.#table || this.#table.allocated !== null || (this.#table.device ?? line.device) !== line.device)
          break;
        Object.assign(this.#table, { device: line.device, allocated: line.size });
        break;
      case 'figure':
        this.#table?.figures.push(line);
        break;
      case 'other':
        if (this.#title && !this.#table && singleSpaced(text).length > this.#title.prefix.length + PREFIX_SLACK) {
          if (!PYTHON_WARNING.test(text)) this.#title = null;
        }
        break;
    }
  }

  /** `unreadRows` counts the rows that stand together outside every table. A lone one is taken for prose. */
  finish(): { sections: Section[]; unreadRows: number } {
    const last = this.#table;
    this.#closeTable();
    const isAllThereIs = this.#sections.every(({ tables }) => tables.length === 0);
    if (last && isAllThereIs && last.rows.length > 0) this.#addToSection(last);
    const unread = this.#strays.filter((rows) => rows.length > 1 && !(isAllThereIs && rows === last?.rows));
    return { sections: this.#sections, unreadRows: unread.flat().length };
  }

  #openSection(): Section {
    const section = { title: this.#title?.text ?? null, tables: [] };
    this.#sections.push(section);
    this.#devices = new Set();
    this.#title = null;
    return section;
  }

  #openTable(device: string | null, prefix: string | null): Table {
    this.#closeTable();
    this.#table = { device, prefix, rows: [], totals: null, allocated: null, figures: [] };
    return this.#table;
  }

  #unfinishedTable(): Table {
    return this.#table && !this.#table.totals ? this.#table : this.#openTable(null, null);
  }

  /** The text around a report may quote one of its lines, so a table needs lines of two types, or totals that are new. */
  #closeTable(): void {
    const table = this.#table;
    this.#table = null;
    if (!table) return;
    const totals = table.totals && `${table.totals.elements} ${table.totals.size}`;
    const hasTwoTypes = [table.device, table.rows[0], totals].filter(Boolean).length > 1;
    if (hasTwoTypes || (totals && !this.#totals.has(totals))) this.#addToSection(table);
    else this.#strays.push(table.rows);
    if (totals && table.rows.length > 0) this.#totals.add(totals);
  }

  #addToSection(table: Table): void {
    // A table that names no device may be on the same one as the last, and the two must not be added up.
    const isAnother = this.#devices.has(table.device) || (table.device === null && this.#devices.size > 0);
    const followsLoneTotals = this.#sections.at(-1)?.tables.some(({ device, rows }) => !device && rows.length === 0);
    const open = this.#title || isAnother || followsLoneTotals ? undefined : this.#sections.at(-1);
    (open ?? this.#openSection()).tables.push(table);
    this.#devices.add(table.device);
  }
}
