import { joinChain, type Method, restoreProperty, type Wrap } from './method-chain.js';

/** Runs after a hooked call, whether it returned or threw. `result` is undefined where it threw. */
export type AfterCall = (result: unknown, threw: boolean) => void;

type BeforeCall<Self> = (self: Self, args: unknown[]) => AfterCall | undefined;

/** Every change that a tracker makes to the program's objects, so that each is guarded and can be undone. */
export class Patches {
  /** False once undone. A hook that is still on the stack, or under someone else's, then only passes calls on. */
  active = true;
  readonly #undo: (() => void)[] = [];
  readonly #onFault: (error: unknown) => void;
  readonly #catchUp: () => void;

  /** `catchUp` brings the tracker up to date. */
  constructor(onFault: (error: unknown) => void, catchUp: () => void = () => {}) {
    this.#onFault = onFault;
    this.#catchUp = catchUp;
  }

  /** Runs the tracker's own code, on a ledger that is up to date, so that no fault in it reaches the program. */
  guard<Result>(work: () => Result): Result | undefined {
    return this.shield(() => {
      this.#catchUp();
      return work();
    });
  }

  /** As `guard`, for work that leaves the ledger alone, or reaches it only through the feed. */
  shield<Result>(work: () => Result): Result | undefined {
    if (!this.active) return undefined;
    try {
      return work();
    } catch (error) {
      this.#onFault(error);
      return undefined;
    }
  }

  /**
   * For the hot paths, where a closure for each call would cost too much. The replacement guards itself. `make` runs
   * again whenever another owner patches the same method or leaves it, so it must keep no state of its own.
   */
  replace<Target extends object, Name extends keyof Target>(
    target: Target,
    name: Name,
    make: (inner: Target[Name]) => Target[Name],
  ): void {
    this.#undo.push(joinChain(target, name, make as unknown as Wrap));
  }

  /** Gives a property that is no method another value. */
  swap<Target extends object, Name extends keyof Target>(target: Target, name: Name, value: Target[Name]): void {
    const before = Object.getOwnPropertyDescriptor(target, name);
    Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: before?.enumerable });
    this.#undo.push(() => target[name] === value && restoreProperty(target, name, before));
  }

  /** Calls `before` ahead of each call of a method, and what `before` returns after it. Skips a missing method. */
  around<Self>(target: object, name: string, before: BeforeCall<Self>): void {
    this.beside<Self>(target, name, (self, args) => {
      const after = this.guard(() => before(self, args));
      return after && ((result, threw) => this.guard(() => after(result, threw)));
    });
  }

  /** Is to `around` as `shield` is to `guard`. */
  beside<Self>(target: object, name: string, before: BeforeCall<Self>): void {
    const methods = target as Record<string, Method>;
    if (typeof methods[name] !== 'function') return;
    const patches = this;
    this.replace(methods, name, (original) => {
      return function (this: never, ...args: never[]): unknown {
        let after: AfterCall | undefined;
        try {
          if (patches.active) after = before(this, args);
        } catch (error) {
          patches.#onFault(error);
        }
        if (!after) return original.apply(this, args);
        let result: unknown;
        let threw = true;
        try {
          result = original.apply(this, args);
          threw = false;
          return result;
        } finally {
          try {
            if (patches.active) after(result, threw);
          } catch (error) {
            patches.#onFault(error);
          }
        }
      };
    });
  }

  onUndo(undo: () => void): void {
    this.#undo.push(undo);
  }

  undo(): void {
    this.active = false;
    for (const undo of this.#undo.splice(0).reverse()) undo();
  }
}
