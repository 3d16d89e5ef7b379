import type { LineTotals } from '../../core/records.js';
import { LEAST_SAVING_BYTES, type Saving } from '../../core/savings/evidence.js';
import { bytesOf } from '../../core/snapshot.js';
import { type BufferUse, groupedBy, type High, highWithout } from './buffer-use.js';

/** Fewer results of one call are an expression's parts, and no loop's. */
const LEAST_PASSES = 4;
const MOST_LINES = 16;

/** By line: those of `uses` that a loop made, where they are large. */
function pilesIn(uses: readonly BufferUse[]): Map<LineTotals, BufferUse[]> {
  const piles = groupedBy(uses, ({ origin }) => origin.stack.line);
  for (const [line, pile] of piles) {
    const calls = bytesOf(pile) < LEAST_SAVING_BYTES ? [] : [...groupedBy(pile, ({ origin }) => origin.stack).values()];
    if (!calls.some((made) => new Set(made.map(({ pass }) => pass)).size >= LEAST_PASSES)) piles.delete(line);
  }
  return piles;
}

function savingOf({ file, line }: LineTotals, bytes: number, peakAfterBytes: number | null, tensors: number): Saving {
  return { kind: 'pile-up', bytes, peakAfterBytes, site: { file, line }, tensors, lastRead: null };
}

/** `waiting` are those that have been read, and that the running `tidy` still holds. */
export function pileUpsAtFailure(waiting: readonly BufferUse[]): Saving[] {
  return [...pilesIn(waiting)].map(([line, pile]) => savingOf(line, bytesOf(pile), null, pile.length));
}

/** Finds the lines whose results, long since read, all die together as a `tidy` ends. */
export class PileUps {
  /** What the run's peak would be so far if the line freed its results, and the most that it has piled up. */
  readonly #lines = new Map<LineTotals, { peakBytes: number; tensors: number }>();
  /** Those that have died since the last op. */
  readonly #dead: BufferUse[] = [];
  /** Since the lines were last brought up to date. */
  readonly #high: High = { bytes: 0, at: 0 };

  died(use: BufferUse): void {
    this.#dead.push(use);
  }

  opEnded(now: number, peakBytes: number): void {
    if (this.#dead.length > 0) this.#lookAtDead();
    if (peakBytes < this.#high.bytes) return;
    this.#high.bytes = peakBytes;
    this.#high.at = now;
  }

  /** No `tidy` is running. */
  atRest(): void {
    if (this.#dead.length > 0) this.#lookAtDead();
    this.#update(null);
  }

  savings(peakBytes: number): Saving[] {
    return [...this.#lines].map(([line, after]) =>
      savingOf(line, peakBytes - after.peakBytes, after.peakBytes, after.tensors),
    );
  }

  #lookAtDead(): void {
    const mayPile = this.#dead.length >= LEAST_PASSES && bytesOf(this.#dead) >= LEAST_SAVING_BYTES;
    const piles = mayPile ? pilesIn(this.#dead) : null;
    this.#dead.length = 0;
    if (!piles?.size) return;
    for (const [line, pile] of piles) {
      if (this.#lines.has(line) || this.#lines.size >= MOST_LINES) continue;
      const peakBytes = pile.reduce((least, use) => Math.min(least, use.earlierPeakBytes), Infinity);
      this.#lines.set(line, { peakBytes, tensors: 0 });
    }
    this.#update(piles);
  }

  #update(piles: Map<LineTotals, BufferUse[]> | null): void {
    const high = this.#high;
    for (const [line, after] of this.#lines) {
      const pile = piles?.get(line);
      after.peakBytes = Math.max(after.peakBytes, pile ? highWithout(pile, high) : high.bytes);
      after.tensors = Math.max(after.tensors, pile?.length ?? 0);
    }
    high.bytes = 0;
  }
}
