import { type BeforeCall, Patches } from '../../tfjs/patches.js';
import type { FastPath } from '../fast-path.js';

/**
 * The tracker's patches. An event that comes in every step goes through the feed. All other work on the ledger uses one
 * of these two methods, which first bring the ledger up to date.
 */
export class SyncedPatches extends Patches {
  readonly #fastPath: FastPath;

  constructor(onFault: (error: unknown) => void, fastPath: FastPath) {
    super(onFault);
    this.#fastPath = fastPath;
  }

  runSynced<Result>(work: () => Result): Result | undefined {
    return this.runSafely(() => {
      this.#fastPath.catchUp();
      return work();
    });
  }

  wrapSynced<Self>(target: object, name: string, before: BeforeCall<Self>): void {
    this.wrap<Self>(target, name, (self, args) => {
      const after = this.runSynced(() => before(self, args));
      return after && ((result, threw) => this.runSynced(() => after(result, threw)));
    });
  }
}
