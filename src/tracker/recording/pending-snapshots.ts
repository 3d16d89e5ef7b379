import type { Ledger } from '../ledger/ledger.js';
import type { Moment } from '../ledger/past-state.js';

/** The moments that wait to be written as snapshots, by label. The ledger notes deaths for these alone. */
export class Highlights {
  readonly #ledger: Ledger;
  readonly #labels: string[] = [];

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get(label: string): Moment | undefined {
    return this.#ledger.moments[this.#labels.indexOf(label)];
  }

  set(label: string, moment: Moment): void {
    const at = this.#labels.indexOf(label);
    this.#ledger.moments[at === -1 ? this.#labels.push(label) - 1 : at] = moment;
  }

  take(label: string): Moment | undefined {
    const at = this.#labels.indexOf(label);
    if (at === -1) return undefined;
    this.#labels.splice(at, 1);
    return this.#ledger.moments.splice(at, 1)[0];
  }
}
