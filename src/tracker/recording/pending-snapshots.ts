import type { CaptureRecord } from '../../core/records.js';
import type { ActivityState } from '../activity/state.js';
import type { Ledger } from '../ledger/ledger.js';
import type { PastState } from '../ledger/past-state.js';
import type { LiveSetWriter } from './live-set-writer.js';

/** The labels that go into the capture. Others are held only until it is known whether they earn one of these. */
const WRITTEN_LABELS = ['initial', 'forward', 'backward', 'peak'];

/** The past states that wait to be written as snapshots, by label. The ledger notes deaths for these alone. */
export class PendingSnapshots {
  readonly #ledger: Ledger;
  readonly #liveSet: LiveSetWriter;
  readonly #emit: (record: CaptureRecord) => void;
  /** In the order of the ledger's `pastStates`. */
  readonly #labels: string[] = [];
  readonly #written = new WeakSet<PastState>();

  constructor(ledger: Ledger, liveSet: LiveSetWriter, emit: (record: CaptureRecord) => void) {
    this.#ledger = ledger;
    this.#liveSet = liveSet;
    this.#emit = emit;
  }

  get(label: string): PastState | undefined {
    return this.#ledger.pastStates[this.#labels.indexOf(label)];
  }

  set(label: string, past: PastState): void {
    const at = this.#labels.indexOf(label);
    this.#ledger.pastStates[at === -1 ? this.#labels.push(label) - 1 : at] = past;
  }

  take(label: string): PastState | undefined {
    const at = this.#labels.indexOf(label);
    if (at === -1) return undefined;
    this.#labels.splice(at, 1);
    return this.#ledger.pastStates.splice(at, 1)[0];
  }

  write({ isInStep, steps }: ActivityState): void {
    this.#liveSet.update();
    for (const label of WRITTEN_LABELS) {
      const past = this.get(label);
      if (!past) continue;
      // Names are learnt until a step ends, so a snapshot from the open step is written again after it.
      const isSettled = !isInStep || (past.step ?? 1) <= steps;
      if (isSettled) this.take(label);
      else if (this.#written.has(past)) continue;
      this.#written.add(past);
      const { step, reading } = past;
      this.#emit({ type: 'snapshot', label, step, offset: this.#liveSet.offsetTo(past), reading });
    }
  }
}
