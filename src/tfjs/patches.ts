import { joinChain, type Method, restoreProperty, type Wrap } from './method-chain.js';

/** Runs after a hooked call, whether it returned or threw. `result` is undefined where it threw. */
export type AfterCall = (result: unknown, threw: boolean) => void;

export type BeforeCall<Self> = (self: Self, args: unknown[]) => AfterCall | undefined;

/** Every change that one owner makes to the program's objects, so that each is guarded and can be undone. */
export class Patches {
  /** While false, hooks only pass calls on. One may outlive `undo`, on the stack or under the program's own wrapper. */
  active = true;
  readonly #undo: (() => void)[] = [];
  readonly #onFault: (error: unknown) => void;

  constructor(onFault: (error: unknown) => void) {
    this.#onFault = onFault;
  }

  /** Runs the owner's code so that no fault in it reaches the program. */
  runSafely<Result>(work: () => Result): Result | undefined {
    if (!this.active) return undefined;
    try {
      return work();
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  /** Reports a fault that a hook has caught for itself. */
  fail(error: unknown): void {
    if (this.active) this.#onFault(error);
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

  /** Safely calls `before` ahead of each call of a method, and what `before` returns after it. Skips a missing method. */
  wrap<Self>(target: object, name: string, before: BeforeCall<Self>): void {
    const methods = target as Record<string, Method>;
    if (typeof methods[name] !== 'function') return;
    const patches = this;
    this.replace(methods, name, (inner) => {
      return function (this: never, ...args: never[]): unknown {
        let after: AfterCall | undefined;
        try {
          if (patches.active) after = before(this, args);
        } catch (error) {
          patches.fail(error);
        }
        if (!after) return inner.apply(this, args);
        let result: unknown;
        let threw = true;
        try {
          result = inner.apply(this, args);
          threw = false;
          return result;
        } finally {
          try {
            if (patches.active) after(result, threw);
          } catch (error) {
            patches.fail(error);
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
