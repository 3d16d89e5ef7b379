import type { Entry } from '../ledger/entries.js';
import { SampledTensor, WatchedCall, watchedOf } from './watched-call.js';

/** All the watched calls of a run, and the way from a tensor to its own. */
export class WatchedCalls {
  readonly all: WatchedCall[] = [];
  /** Those that have had several live tensors, or several sizes. Only these are searched as the run goes. */
  readonly notable = new Set<WatchedCall>();

  of({ trace, origin: { stack } }: Entry): WatchedCall {
    if (trace instanceof SampledTensor) return trace.call;
    if (trace instanceof WatchedCall) return trace;
    const known = watchedOf(stack.call);
    if (known) return known;
    const call = new WatchedCall(stack);
    stack.call.watched = call;
    this.all.push(call);
    return call;
  }
}
