import type { Table } from './memprofile-device.js';
import type { Line } from './memprofile-line.js';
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

  finish(): Section[] {
    const last = this.#table;
    this.#closeTable();
    const isAllThereIs = this.#sections.every(({ tables }) => tables.length === 0);
    if (last && isAllThereIs && (last.rows.length > 0 || last.totals)) this.#addToSection(last);
    return this.#sections;
  }

  #openSection(): Section {
    const section = { title: this.#title?.text ?? null, tables: [] };
    this.#sections.push(section);
    this.#devices = new Set();
    this.#title = null;
    return section;
  }

  #openTable(device: string | null, prefix: string): Table {
    this.#closeTable();
    this.#table = { device, prefix, rows: [], totals: null, allocated: null, figures: [] };
    return this.#table;
  }

  #unfinishedTable(): Table {
    return this.#table && !this.#table.totals ? this.#table : this.#openTable(null, '');
  }

  /** The text around a report may quote one of its lines, so a table must have lines of at least two types. */
  #closeTable(): void {
    const table = this.#table;
    this.#table = null;
    if (table && [table.device, table.rows[0], table.totals].filter(Boolean).length > 1) this.#addToSection(table);
  }

  #addToSection(table: Table): void {
    const open = this.#title || this.#devices.has(table.device) ? undefined : this.#sections.at(-1);
    (open ?? this.#openSection()).tables.push(table);
    this.#devices.add(table.device);
  }
}
