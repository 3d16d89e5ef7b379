import type { Trait } from '../../core/leaks/evidence.js';
import { runsGraphAsync } from '../../core/leaks/stacks.js';
import type { Listener } from '../activity/listener.js';
import type { ActivityState } from '../activity/state.js';
import type { Entry } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { WatchedCalls } from './watched-calls.js';

/** Marks a call with the events that explain why its tensors stay, such as a `keep` or a failure inside TF.js. */
export class Marks implements Listener {
  readonly #parts: { ledger: Ledger; state: ActivityState };
  readonly #calls: WatchedCalls;
  #failedClock = 0;

  constructor(parts: { ledger: Ledger; state: ActivityState }, calls: WatchedCalls) {
    this.#parts = parts;
    this.#calls = calls;
  }

  add(entry: Entry, trait: Trait, cause: KnownStack | null = null): void {
    const call = this.#calls.of(entry);
    call.traits.add(trait);
    call.causeStack ??= cause;
  }

  /** The model that an optimizer served has been disposed, and this part of the optimizer has not. */
  abandoned(entry: Entry): void {
    const call = this.#calls.of(entry);
    call.abandonedAt = Math.min(call.abandonedAt, call.rounds);
    this.#calls.notable.add(call);
  }

  kept(entry: Entry): void {
    const { state } = this.#parts;
    this.add(entry, 'kept');
    if (state.place !== state.nowhere) this.add(entry, 'kept-by-layer');
  }

  /** What the tape saved is disposed only if the call succeeds. */
  gradientsFailed(clock: number): void {
    for (const entry of this.#parts.ledger.bornAfter(clock))
      if (entry.tag.role === 'saved') this.add(entry, 'stranded');
  }

  /** An async graph disposes its nodes' outputs only if it gets to its end. */
  scopeFailed(): void {
    const { ledger, state } = this.#parts;
    if (state.place === state.nowhere) return;
    for (const entry of ledger.bornAfter(this.#failedClock)) {
      if (!runsGraphAsync(entry.origin.stack.frames)) break;
      this.add(entry, 'stranded');
    }
    this.#failedClock = ledger.clock;
  }
}
