import { bytesOf } from '../../../src/core/snapshot.js';
import { formatBytes, formatChange, formatCount } from '../../../src/core/units.js';
import { INFERRED_KEY } from '../inferred.js';
import { button, type Child, element, field, patchChildren, swatch, titleBar } from './dom.js';
import { matcherOf } from './search.js';
import type { Tensors } from './tensors.js';

interface Column {
  title: string;
  field: keyof Tensors;
  className: string;
  cell?(row: Tensors, isChange: boolean): Child[];
}

/** A long path may wrap after each of its parts. */
function breakable(path: string): Child[] {
  return path.split(/(?<=\/)/).flatMap((part) => (part.endsWith('/') ? [part, element('wbr')] : part));
}

const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const COLUMNS: Column[] = [
  {
    title: 'Name',
    field: 'name',
    className: 'wraps name',
    cell: ({ name, owner }) => [
      ...breakable(name),
      owner && element('span', { class: 'note' }, ' shares ', ...breakable(owner)),
    ],
  },
  {
    title: 'Memory',
    field: 'bytes',
    className: 'figure lead',
    cell: ({ bytes }, isChange) => [isChange ? formatChange(bytes) : formatBytes(bytes)],
  },
  {
    title: 'Count',
    field: 'count',
    className: 'figure',
    cell: ({ count }, isChange) => [`${isChange && count > 0 ? '+' : ''}${count}`],
  },
  { title: 'Category', field: 'category', className: '', cell: ({ category }) => [swatch(category), category] },
  { title: 'Role', field: 'role', className: '' },
  { title: 'Shape', field: 'shape', className: '' },
  { title: 'Type', field: 'dtype', className: '' },
  { title: 'Layer', field: 'layer', className: 'wraps', cell: ({ layer }) => breakable(layer) },
  {
    title: 'Line',
    field: 'site',
    className: 'wraps',
    cell: ({ site, inferred }) => [
      ...breakable(site),
      inferred ? element('small', { class: 'note' }, ' inferred') : '',
    ],
  },
  { title: 'Device', field: 'device', className: '' },
];
const collator = new Intl.Collator('en', { numeric: true });

/** Lists tensors, or what has changed in them. */
export class TensorTable {
  readonly element: HTMLElement;
  readonly title = element('h3', {}, 'Tensors');
  readonly #isChange: boolean;
  readonly #search = field('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search the tensors' });
  readonly #body = element('tbody');
  readonly #status = element('span', { class: 'note', role: 'status' });
  readonly #more = button('Show more', () => this.#draw(this.#limit + MORE_ROWS));
  readonly #headings = new Map<Column, HTMLElement>();
  #rows: Tensors[] = [];
  #hasSeveralDevices = false;
  #limit = FIRST_ROWS;
  #order: { field: keyof Tensors; sign: 1 | -1 } = { field: 'bytes', sign: -1 };

  /** `control` takes the place of the search field. */
  constructor(lists: 'tensors' | 'changes', control: HTMLElement | null = null) {
    this.#isChange = lists === 'changes';
    for (const column of COLUMNS) {
      const sorter = button(column.title, () => this.#sortBy(column), { class: 'sorter' });
      this.#headings.set(column, element('th', { scope: 'col', class: column.className }, sorter));
    }
    this.#search.addEventListener('input', () => this.#draw(FIRST_ROWS));
    const head = element('thead', {}, element('tr', {}, ...this.#headings.values()));
    this.element = element(
      'div',
      { class: 'tensor-table' },
      titleBar(this.title, control ?? this.#search),
      element('div', { class: 'scroll' }, element('table', { class: 'rows' }, head, this.#body)),
      titleBar(this.#status, this.#more),
    );
  }

  show(rows: Tensors[], hasSeveralDevices: boolean): void {
    this.#rows = rows;
    this.#hasSeveralDevices = hasSeveralDevices;
    this.#draw(this.#limit);
  }

  #sortBy({ field, className }: Column): void {
    const startsDescending = this.#order.field === field ? this.#order.sign === 1 : className.includes('figure');
    this.#order = { field, sign: startsDescending ? -1 : 1 };
    this.#draw(FIRST_ROWS);
  }

  #matching(): Tensors[] {
    const { field, sign } = this.#order;
    return this.#rows.filter(matcherOf(this.#search.value)).sort((a, b) => {
      const [first, second] = [a[field], b[field]];
      // A large fall matters as much as a large rise.
      if (typeof first === 'number') return sign * (Math.abs(first) - Math.abs(Number(second)));
      return sign * collator.compare(String(first), String(second));
    });
  }

  #draw(limit: number): void {
    const rows = this.#matching();
    const listed = rows.slice(0, limit);
    const columns = COLUMNS.filter(({ field }) => field !== 'device' || this.#hasSeveralDevices);
    this.#limit = limit;
    for (const [column, heading] of this.#headings) {
      heading.hidden = !columns.includes(column);
      heading.ariaSort =
        column.field !== this.#order.field ? null : this.#order.sign === 1 ? 'ascending' : 'descending';
    }
    const cells = (row: Tensors): HTMLElement[] =>
      columns.map(({ title, field, className, cell }) => {
        const children = cell?.(row, this.#isChange) ?? [String(row[field])];
        return element('td', { class: className, 'data-title': title }, ...children.filter(Boolean));
      });
    patchChildren(
      this.#body,
      listed.map((row) => element('tr', {}, ...cells(row))),
    );
    const shown = rows.length > limit ? `${limit} of ` : '';
    const total = (this.#isChange ? formatChange : formatBytes)(bytesOf(rows));
    const key = listed.some(({ inferred }) => inferred) ? ` ${INFERRED_KEY}` : '';
    this.#status.textContent = `${shown}${formatCount(rows.length, 'row')}, ${total} in all.${key}`;
    this.#more.hidden = rows.length <= limit;
  }
}
