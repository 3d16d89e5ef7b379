import { bytesOf } from '../../../src/core/snapshot.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData } from '../page-data.js';
import { element, fillSection, switcher, titleBar } from './dom.js';
import { Icicle } from './icicle.js';
import { type Grouping, icicleTree } from './icicle-tree.js';
import { TensorTable } from './tensor-table.js';
import { pointName, sumTensors, type Tensors, tensorsAtPoint } from './tensors.js';

const ICICLE_HELP = 'Click a cell to zoom in, and one above it to zoom out. Keys: the arrows move, Enter zooms.';
const FOLDED = 'To keep this page small, the smallest rows are folded into one for each category.';

/** The tensors of one snapshot or step, as an icicle and a table. */
export class TensorsSection {
  /** Told of each change: the timeline's point, or null for a snapshot. */
  onShow: (at: number | null, description: string) => void = () => {};
  readonly #data: PageData;
  readonly #title = element('h2');
  readonly #note = element('p', { class: 'note' });
  readonly #snapshot = element('select');
  readonly #step = element('input', { type: 'number', min: '1' });
  readonly #icicle = new Icicle();
  readonly #table: TensorTable;
  #grouping: Grouping;
  #tensors: Tensors[] = [];

  constructor(data: PageData) {
    const { snapshots, selected, timeline, rows } = data;
    const steps = timeline.at(-1)?.step ?? 0;
    this.#data = data;
    this.#table = new TensorTable(new Set(rows.flatMap((row) => row[7] || [])).size > 1);
    this.#grouping = rows.some((row) => row[5] !== 0) ? 'layer' : 'line';
    this.#snapshot.append(...snapshots.map(({ label }) => element('option', {}, label)));
    this.#snapshot.addEventListener('change', () => this.#showSnapshot(this.#snapshot.selectedIndex));
    this.#step.max = String(steps);
    this.#step.addEventListener('change', () => this.#showStep(this.#step.valueAsNumber));
    fillSection(
      'tensors',
      titleBar(
        this.#title,
        element('label', {}, 'Snapshot ', this.#snapshot),
        steps > 0 ? element('label', {}, 'Step ', this.#step) : '',
        switcher('Group by', { layer: 'By layer', line: 'By line' }, this.#grouping, (grouping) => {
          this.#grouping = grouping;
          this.#icicle.show(icicleTree(this.#tensors, grouping));
        }),
      ),
      this.#note,
      this.#icicle.element,
      this.#icicle.caption,
      element('p', { class: 'note help' }, ICICLE_HELP),
      this.#table.element,
    );
    this.#showSnapshot(selected);
  }

  showPoint(at: number, note = ''): void {
    const point = this.#data.timeline[at];
    if (!point) return;
    const isStep = point.kind !== 'sample';
    const moment = `${isStep ? 'at the end of ' : ''}${pointName(point)}`;
    this.#snapshot.selectedIndex = -1;
    this.#step.value = isStep ? String(point.step) : '';
    this.#show(tensorsAtPoint(this.#data, at), moment, note);
    const count = this.#tensors.reduce((sum, row) => sum + row.count, 0);
    this.onShow(at, `See the ${formatCount(count, 'tensor')} alive ${moment}`);
  }

  #showStep(wanted: number): void {
    if (Number.isNaN(wanted)) return;
    const { timeline } = this.#data;
    const distances = timeline.map(({ kind, step }) => (kind === 'sample' ? Infinity : Math.abs(step - wanted)));
    const nearest = Math.min(...distances);
    const wasThinned = nearest > 0 && Number.isInteger(wanted) && this.#step.validity.valid;
    const note = `Step ${wanted} was thinned out of this page, and this is the nearest. report --snapshot step:${wanted} shows it.`;
    this.showPoint(distances.indexOf(nearest), wasThinned ? note : '');
    // The field keeps the step that was asked for, or its arrows could never get past the steps that were thinned out.
    if (wasThinned) this.#step.value = String(wanted);
  }

  #showSnapshot(at: number): void {
    const snapshot = this.#data.snapshots[at];
    if (!snapshot) return;
    this.#snapshot.selectedIndex = at;
    this.#step.value = '';
    this.#show(sumTensors(this.#data, [snapshot.amounts]), `at ${snapshot.moment}`, '');
    this.onShow(null, '');
  }

  #show(tensors: Tensors[], moment: string, note: string): void {
    this.#tensors = tensors;
    this.#title.textContent = `${formatBytes(bytesOf(tensors))} ${moment}`;
    this.#note.textContent = `${note} ${this.#data.folded ? FOLDED : ''}`.trim();
    this.#icicle.show(icicleTree(tensors, this.#grouping));
    this.#table.show(tensors);
  }
}
