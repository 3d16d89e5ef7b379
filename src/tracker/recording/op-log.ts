import type { AnatomyOp, Phase } from '../../core/records.js';

/** Past the first limit, ops in a row in one layer and phase become one row. Past the second, all do. */
const MAX_SINGLE_OPS = 6000;
const MAX_ROWS = 12_000;

/** The ops of the step under way. Its rows are used again each step, so a steady step allocates none. */
export class OpLog {
  readonly #ops: AnatomyOp[] = [];
  #length = 0;

  add(op: string, layer: string | null, phase: Phase, afterBytes: number, peakBytes: number): void {
    const length = this.#length;
    const last = length >= MAX_SINGLE_OPS ? this.#ops[length - 1] : undefined;
    if (last && (length >= MAX_ROWS || (last.layer === layer && last.phase === phase))) {
      if (peakBytes > last.peakBytes) Object.assign(last, { op, layer, phase, peakBytes });
      last.afterBytes = afterBytes;
      return;
    }
    this.#length++;
    const row = this.#ops[length];
    if (!row) {
      this.#ops.push({ op, layer, phase, afterBytes, peakBytes });
      return;
    }
    row.op = op;
    row.layer = layer;
    row.phase = phase;
    row.afterBytes = afterBytes;
    row.peakBytes = peakBytes;
  }

  /** A layer's temporaries are freed after its last op. */
  endLayer(layer: string | null, afterBytes: number): void {
    const last = this.#ops[this.#length - 1];
    if (last?.layer === layer) last.afterBytes = afterBytes;
  }

  clear(): void {
    this.#length = 0;
  }

  copy(): AnatomyOp[] {
    return this.#ops.slice(0, this.#length).map((row) => ({ ...row }));
  }
}
