import { bytesOf } from '../../../src/core/snapshot.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData, PagePoint } from '../page-data.js';
import { ChangesTable, type Moment } from './changes-table.js';
import { element, field, fillSection, switcher, titleBar } from './dom.js';
import { Icicle } from './icicle.js';
import { type Grouping, icicleTree } from './icicle-tree.js';
import { TensorTable } from './tensor-table.js';
import { pointName, sumTensors, type Tensors, tensorsAtPoint } from './tensors.js';

const ICICLE_HELP = 'Click a cell to zoom in, and one above it to zoom out. Keys: the arrows move, Enter zooms.';
const PICK_HELP = 'Pick one step or snapshot after another to see what grew between them.';
const FOLDED = 'To keep this page small, the smallest rows are folded into one for each category.';

function hasSeveralDevices({ rows }: PageData): boolean {
  return new Set(rows.flatMap((row) => row[8] || [])).size > 1;
}

/** The tensors of one snapshot or step, as an icicle and a table. */
export class TensorsSection {
  /** Told of each pick: the timeline's point, or null for a snapshot. */
  onShow: (point: PagePoint | null, description: string) => void = () => {};
  readonly #title = element('h2');
  readonly #note = element('p', { class: 'note' });
  readonly #snapshot = field('select');
  readonly #step = field('input', { type: 'number', min: '1' });
  readonly #stepLabel = element('label', {}, 'Step ', this.#step);
  readonly #icicle = new Icicle();
  readonly #table = new TensorTable('tensors');
  readonly #changes = new ChangesTable();
  #data: PageData;
  #grouping: Grouping;
  #tensors: Tensors[] = [];
  /** What the reader has picked: a snapshot's label, or a point. Until then, the data says what is shown. */
  #picked: string | PagePoint | null = null;

  constructor(data: PageData) {
    this.#data = data;
    this.#grouping = data.rows.some((row) => row[6] !== 0) ? 'layer' : 'line';
    this.#snapshot.addEventListener('change', () => this.#pickSnapshot(this.#snapshot.selectedIndex));
    this.#step.addEventListener('change', () => this.#pickStep(this.#step.valueAsNumber));
    fillSection(
      'tensors',
      titleBar(
        this.#title,
        element('label', {}, 'Snapshot ', this.#snapshot),
        this.#stepLabel,
        switcher('Group by', { layer: 'By layer', line: 'By line' }, this.#grouping, (grouping) => {
          this.#grouping = grouping;
          this.#icicle.show(icicleTree(this.#tensors, grouping));
        }),
      ),
      this.#note,
      this.#icicle.element,
      this.#icicle.caption,
      element('p', { class: 'note help' }, `${ICICLE_HELP} ${PICK_HELP}`),
      this.#changes.element,
      this.#table.element,
    );
    this.update(data);
  }

  /** A picked point stays as it is, since it lies in the past. A snapshot follows its label. */
  update(data: PageData): void {
    const { snapshots, selected, timeline } = data;
    const labels = snapshots.map(({ label }) => label);
    const steps = timeline.at(-1)?.step ?? 0;
    this.#data = data;
    this.#step.max = String(steps);
    this.#stepLabel.hidden = steps === 0;
    if (labels.join('\n') !== [...this.#snapshot.options].map(({ textContent }) => textContent).join('\n')) {
      this.#snapshot.replaceChildren(...labels.map((label) => element('option', {}, label)));
    }
    const picked = this.#picked;
    const at = picked === null ? selected : typeof picked === 'string' ? labels.indexOf(picked) : -1;
    if (this.#snapshot.selectedIndex !== at) this.#snapshot.selectedIndex = at;
    const pick = this.#snapshotAt(at);
    if (!pick) return;
    this.#show(pick, '');
    this.#icicle.update(icicleTree(pick.tensors, this.#grouping));
    if (this.#picked !== null) this.#changes.update(pick, hasSeveralDevices(data));
  }

  pickPoint(point: PagePoint, note = ''): void {
    const isStep = point.kind !== 'sample';
    const moment = `${isStep ? 'the end of ' : ''}${pointName(point).replace(/^in /, '')}`;
    this.#picked = point;
    this.#snapshot.selectedIndex = -1;
    this.#step.value = isStep ? String(point.step) : '';
    const step = isStep ? point.step : point.step + point.timeMs / (point.timeMs + 1);
    this.#pick({ moment, step, tensors: tensorsAtPoint(this.#data, point) }, note);
    const count = this.#tensors.reduce((sum, row) => sum + row.count, 0);
    this.onShow(point, `See the ${formatCount(count, 'tensor')} alive at ${moment}`);
  }

  #pickStep(wanted: number): void {
    const steps = this.#data.timeline.filter(({ kind }) => kind !== 'sample');
    const [nearest] = steps.sort((a, b) => Math.abs(a.step - wanted) - Math.abs(b.step - wanted));
    if (Number.isNaN(wanted) || !nearest) return;
    const wasThinned = nearest.step !== wanted && Number.isInteger(wanted) && this.#step.validity.valid;
    const note = `Step ${wanted} was thinned out of this page, and this is the nearest. report --snapshot step:${wanted} shows it, if the capture has it.`;
    this.pickPoint(nearest, wasThinned ? note : '');
    // The field keeps the step that was asked for, or its arrows could never get past the steps that were thinned out.
    if (wasThinned) this.#step.value = String(wanted);
  }

  #pickSnapshot(at: number): void {
    const pick = this.#snapshotAt(at);
    if (!pick) return;
    this.#picked = this.#data.snapshots[at]?.label ?? null;
    this.#step.value = '';
    this.#pick(pick, '');
    this.onShow(null, '');
  }

  #snapshotAt(at: number): Moment | null {
    const snapshot = this.#data.snapshots[at];
    if (!snapshot) return null;
    return { moment: snapshot.moment, step: snapshot.step, tensors: sumTensors(this.#data, [snapshot.amounts]) };
  }

  #pick(pick: Moment, note: string): void {
    this.#show(pick, note);
    this.#icicle.show(icicleTree(pick.tensors, this.#grouping));
    this.#changes.pick(pick, hasSeveralDevices(this.#data));
  }

  #show({ moment, tensors }: Moment, note: string): void {
    this.#tensors = tensors;
    this.#title.textContent = `${formatBytes(bytesOf(tensors))} at ${moment}`;
    this.#note.textContent = `${note} ${this.#data.folded ? FOLDED : ''}`.trim();
    this.#table.show(tensors, hasSeveralDevices(this.#data));
  }
}
