import type { AfterCall } from '../../tfjs/patches.js';
import type { Ops } from '../activity/ops.js';
import { TensorBuffer } from '../ledger/entries.js';
import type { Origins } from '../stacks/origins.js';
import type { LeakWatch } from './leak-watch.js';
import { SampledTensor, WatchedCall } from './watched-call.js';

/** Follows SavedModels as if each were a tensor of the call that loaded it, so that the same rules judge them. */
export class HeldModels {
  readonly #parts: { origins: Origins; ops: Ops };
  readonly #leaks: LeakWatch;
  /** By the user's line, since the first load of a loop has a stack of its own. */
  readonly #calls = new Map<object, WatchedCall>();
  readonly #sessions = new Map<unknown, SampledTensor>();

  constructor(parts: { origins: Origins; ops: Ops }, leaks: LeakWatch) {
    this.#parts = parts;
    this.#leaks = leaks;
  }

  loading(): AfterCall {
    const leaks = this.#leaks;
    const { origins, ops } = this.#parts;
    const { stack } = origins.read();
    const before = leaks.nativeBytes();
    return (id, threw) => {
      if (threw) return;
      const call = this.#calls.get(stack.line ?? stack.call) ?? new WatchedCall(stack);
      this.#calls.set(stack.line ?? stack.call, call);
      const now = leaks.progress();
      const bytes = Math.max(0, leaks.nativeBytes() - before);
      const session = new SampledTensor(call, { born: now.clock, buffer: new TensorBuffer(bytes, '') });
      this.#sessions.set(id, session);
      call.traits.add('saved-model');
      call.rounds++;
      call.live++;
      call.admit(session, Infinity);
      call.endRound(now, ops.lineChanges, 0);
      leaks.watch(call);
    };
  }

  ran(id: unknown): void {
    const session = this.#sessions.get(id);
    session?.call.noteRead(session);
  }

  deleted(id: unknown): void {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    session?.call.sampled.delete(session);
    session?.call.release();
  }
}
