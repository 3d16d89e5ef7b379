import type { Leave } from '../activity/steps.js';
import type { Entry } from '../ledger/entries.js';
import { FIRST_DEFINED_TYPE, OLD } from './events.js';

/** A number that stands for a handler. `Takes` says what the handler takes. */
export type EventType<Takes> = number & { takes?: Takes };

type Handler = (first: unknown, second: unknown) => unknown;

/**
 * What to do for each type of event that comes in every step. A handler may be run late, so it goes by its arguments and
 * not by TF.js's state, and none is given a tensor.
 */
export class Handlers {
  /** By type. Births have none. */
  readonly #handlers: Handler[] = new Array(FIRST_DEFINED_TYPE).fill(() => {});
  /** For each hooked call that is running. */
  readonly #leaves: (Leave | undefined)[] = [];
  /** The end of the latest call that is still running. */
  readonly left = this.define((threw: boolean) => this.#leaves.pop()?.(threw));
  /** A kernel reads a tensor. */
  readonly read: EventType<[entry: Entry]>;

  constructor(onRead: (entry: Entry) => void) {
    this.read = this.define(onRead);
  }

  get openCalls(): number {
    return this.#leaves.length;
  }

  define<Takes extends unknown[]>(handler: (...takes: Takes) => unknown): EventType<Takes> {
    if (this.#handlers.length === OLD) throw new Error('there are too many types of event');
    return this.#handlers.push(handler as unknown as Handler) - 1;
  }

  /** For the start of a call, which `Feed.enter` sends. */
  defineCall<Key, Extra>(begin: (key: Key, extra: Extra) => Leave | undefined): EventType<[Key, Extra]> {
    return this.define((key: Key, extra: Extra) => void this.#leaves.push(begin(key, extra)));
  }

  run(type: number, first: unknown, second: unknown): unknown {
    return (this.#handlers[type] as Handler)(first, second);
  }
}
