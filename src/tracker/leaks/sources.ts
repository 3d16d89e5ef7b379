import { SourceKeys } from '../../core/leaks/source-keys.js';
import type { Entry } from '../entries.js';
import type { KnownStack } from '../stack-table.js';
import { Member, Source } from './source.js';

/** All the sources of a run, and the way from a tensor to its own. */
export class Sources {
  /** Those that have had several live tensors, or several sizes. Only these are ever searched. */
  readonly notable = new Set<Source>();
  readonly #keys = new SourceKeys();
  readonly #byKey = new Map<string, Source>();

  all(): Iterable<Source> {
    return this.#byKey.values();
  }

  ofStack(stack: KnownStack): Source {
    if (stack.source) return stack.source;
    const key = this.#keys.of(stack.frames);
    stack.source = this.#byKey.get(key) ?? new Source(stack);
    this.#byKey.set(key, stack.source);
    return stack.source;
  }

  of({ trace, origin }: Entry): Source {
    if (trace instanceof Member) return trace.source;
    return trace instanceof Source ? trace : this.ofStack(origin.stack);
  }
}
