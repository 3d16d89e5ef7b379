import { bytesOf } from '../../../src/core/snapshot.js';
import { formatBytes } from '../../../src/core/units.js';
import { element, field } from './dom.js';
import { TensorTable } from './tensor-table.js';
import { changesBetween, type Tensors } from './tensors.js';

/** A snapshot or a point that the reader has picked. */
export interface Moment {
  /** `the end of step 10`. */
  moment: string;
  /** Orders two picks in time, where both have one. */
  step: number | null;
  tensors: Tensors[];
}

/** What changed between the reader's last two picks, or since one that they keep. */
export class ChangesTable {
  readonly #keepsBase = field('input', { type: 'checkbox' });
  readonly #baseName = element('span');
  readonly #table = new TensorTable('changes', element('label', {}, this.#keepsBase, this.#baseName));
  readonly element = element('div', { id: 'changes' });
  #base: Moment | null = null;
  #latest: Moment | null = null;

  pick(pick: Moment, hasSeveralDevices: boolean): void {
    if (!this.#keepsBase.checked && pick.moment !== this.#latest?.moment) this.#base = this.#latest;
    this.update(pick, hasSeveralDevices);
  }

  /** The latest pick has newer figures, as `last` has on a live page. */
  update(pick: Moment, hasSeveralDevices: boolean): void {
    const base = this.#base;
    this.#latest = pick;
    if (!base) return;
    const isBackwards = base.step !== null && pick.step !== null && pick.step < base.step;
    const [from, to] = isBackwards ? [pick, base] : [base, pick];
    const changes = changesBetween(from.tensors, to.tensors);
    const growth = bytesOf(changes);
    const outcome =
      growth === 0 ? 'kept their size' : `${growth > 0 ? 'grew' : 'shrank'} by ${formatBytes(Math.abs(growth))}`;
    this.#table.title.textContent = `From ${from.moment} to ${to.moment}, the tensors ${outcome}`;
    this.#baseName.textContent = ` Keep comparing with ${base.moment}`;
    this.#table.show(changes, hasSeveralDevices);
    if (!this.#table.element.isConnected) this.element.append(this.#table.element);
  }
}
