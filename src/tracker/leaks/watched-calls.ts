import type { Entry } from '../ledger/entries.js';
import { Member, Source } from './watched-call.js';

/** All the sources of a run, and the way from a tensor to its own. */
export class Sources {
  readonly all: Source[] = [];
  /** Those that have had several live tensors, or several sizes. Only these are searched as the run goes. */
  readonly notable = new Set<Source>();

  of({ trace, origin: { stack } }: Entry): Source {
    if (trace instanceof Member) return trace.source;
    if (trace instanceof Source) return trace;
    if (!stack.call.source) {
      stack.call.source = new Source(stack);
      this.all.push(stack.call.source);
    }
    return stack.call.source;
  }
}
