import type { Ledger } from '../ledger/ledger.js';
import type { Origin } from '../stacks/origins.js';
import type { KnownStack } from '../stacks/stack-table.js';

/** A piece of TF.js's code that runs many ops for one call of the program's: a layer, a backward pass or an update. */
export interface Routine {
  hash: number;
  /** No code but TF.js's runs in it. Null until one run has shown whether that is so. */
  isPlain: boolean | null;
  /** TF.js's code in it may call the program's, so that only a whole run shows that, and not its first op. */
  callsBack: boolean;
}

/** A routine that is running for the first time. */
interface Trial {
  routine: Routine;
  origin: Origin;
  isPlain: boolean;
}

/** Gives all the ops of a plain routine the stack of the call that began it, which saves finding one for each. */
export class Routines {
  /** The origin of every op while a plain routine runs. */
  origin: Origin | null = null;
  readonly #ledger: Ledger;
  #trial: Trial | null = null;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Returns the function that ends it. */
  begin(routine: Routine, origin: Origin): () => void {
    if (routine.isPlain) {
      this.origin = origin;
      return () => {
        this.origin = null;
      };
    }
    const outer = this.#trial;
    const trial = { routine, origin, isPlain: true };
    const { clock } = this.#ledger;
    this.#trial = trial;
    return () => {
      this.#trial = outer;
      this.origin = null;
      if (outer && (!trial.isPlain || outer.origin.stack.caller !== origin.stack.caller)) outer.isPlain = false;
      if (this.#ledger.clock > clock) routine.isPlain = trial.isPlain;
    };
  }

  /** An op from another line than the routine's own call shows that the program's code runs in it. */
  noteOp({ caller }: KnownStack): void {
    const trial = this.#trial;
    if (!trial) return;
    if (caller !== trial.origin.stack.caller) trial.isPlain = false;
    else if (trial.isPlain && !trial.routine.callsBack) this.origin = trial.origin;
  }
}
