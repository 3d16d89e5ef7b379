import type { SaverTotals } from '../../core/records.js';
import type { Deferral, RunTotals } from '../../tfjs/deferral.js';
import type { Listener } from '../activity/listener.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';

/** The totals are written again at this growth, so a long run has few records of them. */
const GROWTH = 1.25;

/** Sums up what the memory saver does, for the capture. */
export class SaverLog implements Listener {
  readonly #host: TrackerHost;
  readonly #ledger: Ledger;
  readonly #deferral: Deferral;
  readonly #totals: SaverTotals = {
    recompute: 0,
    unsavedPeakBytes: 0,
    kernels: 0,
    repeatedKernels: 0,
    work: 0,
    repeatedWork: 0,
    planningMs: 0,
  };
  #written: SaverTotals | null = null;

  constructor(host: TrackerHost, ledger: Ledger, deferral: Deferral) {
    this.#host = host;
    this.#ledger = ledger;
    this.#deferral = deferral;
  }

  kernelDeferred(): void {
    const unsavedBytes = this.#ledger.bytes + (this.#deferral.saver?.sparedBytes ?? 0);
    if (unsavedBytes > this.#totals.unsavedPeakBytes) this.#totals.unsavedPeakBytes = unsavedBytes;
  }

  deferredRunEnded(run: RunTotals): void {
    const totals = this.#totals;
    for (const name of Object.keys(run) as (keyof RunTotals)[]) totals[name] += run[name];
    const { kernels = 0, unsavedPeakBytes = 0 } = this.#written ?? {};
    if (totals.kernels >= GROWTH * kernels || totals.unsavedPeakBytes >= GROWTH * unsavedPeakBytes) this.#write();
  }

  finishing(): void {
    this.#write();
  }

  /** Writes nothing where no saver has run. */
  #write(): void {
    const { saver } = this.#deferral;
    const totals = this.#totals;
    if (!saver && !this.#written) return;
    totals.recompute = saver?.recompute ?? totals.recompute;
    const [work, repeatedWork, planningMs] = [totals.work, totals.repeatedWork, totals.planningMs].map(Math.round);
    this.#written = Object.assign({ ...totals }, { work, repeatedWork, planningMs });
    this.#host.emit({ type: 'saver', ...this.#written });
  }
}
