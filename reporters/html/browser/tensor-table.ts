import { bytesOf } from '../../../src/core/snapshot.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import { button, type Child, element, swatch, titleBar } from './dom.js';
import type { Tensors } from './tensors.js';

interface Column {
  title: string;
  field: keyof Tensors;
  className: string;
  cell?(row: Tensors): Child[];
}

/** A long path may wrap after each of its parts. */
function breakable(path: string): Child[] {
  return path.split(/(?<=\/)/).flatMap((part) => [part, element('wbr')]);
}

const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const COLUMNS: Column[] = [
  {
    title: 'Name',
    field: 'name',
    className: 'wraps',
    cell: ({ name, owner }) => [
      ...breakable(name),
      owner && element('span', { class: 'note' }, ' shares ', ...breakable(owner)),
    ],
  },
  { title: 'Memory', field: 'bytes', className: 'figure', cell: ({ bytes }) => [formatBytes(bytes)] },
  { title: 'Count', field: 'count', className: 'figure' },
  { title: 'Category', field: 'category', className: '', cell: ({ category }) => [swatch(category), category] },
  { title: 'Role', field: 'role', className: '' },
  { title: 'Shape', field: 'shape', className: '' },
  { title: 'Type', field: 'dtype', className: '' },
  { title: 'Layer', field: 'layer', className: 'wraps', cell: ({ layer }) => breakable(layer) },
  { title: 'Line', field: 'site', className: 'wraps', cell: ({ site }) => breakable(site) },
  { title: 'Device', field: 'device', className: '' },
];
const collator = new Intl.Collator('en', { numeric: true });

export class TensorTable {
  readonly element: HTMLElement;
  readonly #search = element('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search the tensors' });
  readonly #body = element('tbody');
  readonly #status = element('span', { class: 'note', role: 'status' });
  readonly #more = button('Show more', () => this.#draw(this.#body.rows.length + MORE_ROWS));
  readonly #headings = new Map<Column, HTMLElement>();
  #rows: Tensors[] = [];
  #order: { field: keyof Tensors; sign: 1 | -1 } = { field: 'bytes', sign: -1 };

  constructor(hasSeveralDevices: boolean) {
    for (const column of COLUMNS.filter(({ field }) => field !== 'device' || hasSeveralDevices)) {
      const sorter = button(column.title, () => this.#sortBy(column));
      sorter.className = 'sorter';
      this.#headings.set(column, element('th', { scope: 'col', class: column.className }, sorter));
    }
    this.#search.addEventListener('input', () => this.#draw(FIRST_ROWS));
    const table = element('table', {}, element('thead', {}, element('tr', {}, ...this.#headings.values())), this.#body);
    this.element = element(
      'div',
      { class: 'tensor-table' },
      titleBar(element('h3', {}, 'Tensors'), this.#search),
      element('div', { class: 'scroll' }, table),
      titleBar(this.#status, this.#more),
    );
  }

  show(rows: Tensors[]): void {
    this.#rows = rows;
    this.#draw(FIRST_ROWS);
  }

  #sortBy({ field, className }: Column): void {
    const startsDescending = this.#order.field === field ? this.#order.sign === 1 : className === 'figure';
    this.#order = { field, sign: startsDescending ? -1 : 1 };
    this.#draw(FIRST_ROWS);
  }

  #matching(): Tensors[] {
    const { field, sign } = this.#order;
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = ({ count: _count, bytes: _bytes, ...texts }: Tensors): boolean => {
      const text = Object.values(texts).join(' ').toLowerCase();
      return words.every((word) => text.includes(word));
    };
    return this.#rows.filter(matches).sort((a, b) => {
      const [first, second] = [a[field], b[field]];
      return sign * (typeof first === 'number' ? first - Number(second) : collator.compare(first, String(second)));
    });
  }

  #draw(limit: number): void {
    const rows = this.#matching();
    const columns = [...this.#headings.keys()];
    for (const [{ field }, heading] of this.#headings) {
      heading.ariaSort = field !== this.#order.field ? null : this.#order.sign === 1 ? 'ascending' : 'descending';
    }
    const cells = (row: Tensors): HTMLElement[] =>
      columns.map(({ field, className, cell }) =>
        element('td', { class: className }, ...(cell?.(row) ?? [String(row[field])])),
      );
    this.#body.replaceChildren(...rows.slice(0, limit).map((row) => element('tr', {}, ...cells(row))));
    const shown = rows.length > limit ? `${limit} of ` : '';
    const key = rows.some(({ site }) => site.startsWith('~'))
      ? ' ~ marks a line that was carried over from a like call.'
      : '';
    this.#status.textContent = `${shown}${formatCount(rows.length, 'row')}, ${formatBytes(bytesOf(rows))} in all.${key}`;
    this.#more.hidden = rows.length <= limit;
  }
}
