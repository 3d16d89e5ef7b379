import { feedsDataset, passesThrough, returnsPromise } from '../../core/leaks/stacks.js';
import type { ActivityState } from '../activity/state.js';
import type { TrackerHost } from '../host.js';
import type { Call, KnownStack } from '../stacks/stack-table.js';
import type { SampledTensor } from './watched-call.js';

/**
 * An op that first ran before another is reached after it only on the loop's next pass. Either order alone can mislead: a
 * helper's place is shared by its callers, and a call gets a new stack after the loop's first `await`.
 */
function comesBefore(a: Call, b: Call): boolean {
  return a.order <= b.order && a.placeOrder <= b.placeOrder;
}

/** Learns what the program does with the sampled tensors that it is handed, since that picks the fix for their leak. */
export class Uses {
  readonly #parts: { host: TrackerHost; state: ActivityState };
  /** Those that the running op reads. */
  readonly #inputs: SampledTensor[] = [];
  /** It moves on once the program has yielded. */
  #turn = 0;
  #watchedTurn = -1;

  constructor(parts: { host: TrackerHost; state: ActivityState }) {
    this.#parts = parts;
  }

  born(sampled: SampledTensor): void {
    const { host, state } = this.#parts;
    // A dataset's own functions are run from promises, so only those show that a buffer asked for this element.
    if (host.thorough && passesThrough(host.callers?.current() ?? [], /refill$/)) sampled.call.traits.add('dataset');
    sampled.step = state.currentStep;
    sampled.turn = this.#turn;
    if (this.#watchedTurn === this.#turn) return;
    this.#watchedTurn = this.#turn;
    Promise.resolve().then(() => this.#turn++);
  }

  read(sampled: SampledTensor): void {
    const isTelling = !sampled.isTaken || !(sampled.lag === 0 ? sampled.isCarried : sampled.isReread);
    if (isTelling && sampled.round !== 0 && this.#parts.state.op !== null) this.#inputs.push(sampled);
  }

  downloaded(sampled: SampledTensor, isAsync: boolean): void {
    if (isAsync) sampled.call.traits.add('async');
    if (sampled.round !== 0) this.#take(sampled);
  }

  opEnded(reader: KnownStack | undefined): void {
    for (let sampled = this.#inputs.pop(); sampled; sampled = this.#inputs.pop()) {
      const { stack, traits } = sampled.call;
      const [made, used] = [stack.caller, reader?.caller];
      // One node of an async graph reads another's output before the program has been handed either.
      if (made === used && sampled.step !== null && sampled.step === this.#parts.state.currentStep) continue;
      if (reader && comesBefore(reader.call, stack.call)) sampled.isCarried = true;
      sampled.isReread ||= sampled.lag >= 2 && reader !== undefined && reader.call === sampled.reader;
      sampled.reader ??= reader?.call;
      if (sampled.isTaken) continue;
      this.#take(sampled);
      traits.add(made?.file === used?.file && made?.line === used?.line ? 'chained' : 'op-input');
      if (made && this.#parts.host.isAsyncFunction(made)) traits.add('async');
      if (reader && returnsPromise(reader.frames)) traits.add('awaited');
      if (reader && feedsDataset(reader.frames)) traits.add('dataset');
    }
  }

  #take(sampled: SampledTensor): void {
    sampled.isTaken = true;
    if (sampled.turn !== this.#turn) sampled.call.traits.add('awaited');
  }
}
