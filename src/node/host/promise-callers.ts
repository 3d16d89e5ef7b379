import { promiseHooks } from 'node:v8';
import { type Stack, userFrameOf } from '../../core/source-lines.js';
import type { AsyncCallers } from '../../tracker/host.js';
import type { StackReader } from '../../tracker/stacks/stack-reader.js';

/** The code that made a promise. */
interface PromiseOrigin {
  /** The latest stack with a line of the user's that led to it, and the frames of dependencies since then. */
  user: Stack | null;
  between: Stack;
  isTfjs: boolean;
}

/** Reading a stack is slow, so reads are rationed: a run starts with this many, and earns more each millisecond. */
const NORMAL = { start: 400, perMs: 0.25 };
const THOROUGH = { start: 1500, perMs: 1 };
/** Handing an origin down to the next promise reads no stack, and counts as this share of a read. */
const COST_OF_INHERITING = 1 / 50;
/** The promise hooks go back on once this many reads have been saved up. */
const ENOUGH_TO_RESUME = 100;

/**
 * Notes the user's line on each promise, and hands it down to the promises that follow from it. V8's own async traces
 * end at the `__awaiter` of TF.js's bundles. A normal run takes the hooks off while it has no reads left.
 */
export class PromiseCallers implements AsyncCallers {
  readonly #stacks: StackReader<NodeJS.CallSite>;
  readonly #isThorough: boolean;
  readonly #origins = new WeakMap<object, PromiseOrigin>();
  readonly #startMs = performance.now();
  #running: PromiseOrigin | undefined;
  #unhook: (() => void) | null = null;
  #isWanted = false;
  #spent = 0;

  constructor(stacks: StackReader<NodeJS.CallSite>, isThorough: boolean) {
    this.#stacks = stacks;
    this.#isThorough = isThorough;
  }

  start(): () => void {
    this.#isWanted = true;
    this.#resume();
    return () => {
      this.#isWanted = false;
      this.#pause();
    };
  }

  current(): Stack | null {
    if (this.#isWanted && !this.#unhook && this.#readsLeft() >= ENOUGH_TO_RESUME) this.#resume();
    const origin = this.#running;
    return origin?.user ? [...origin.between, ...origin.user] : null;
  }

  noteEntry(): void {
    if (this.#running?.isTfjs) this.#running = { ...this.#running, isTfjs: false };
  }

  #readsLeft(): number {
    const { start, perMs } = this.#isThorough ? THOROUGH : NORMAL;
    return start + perMs * (performance.now() - this.#startMs) - this.#spent;
  }

  #resume(): void {
    const unhook = promiseHooks.createHook({
      init: (promise, parent) => {
        // Only a promise from `then` or `await` has code waiting on it.
        if (!parent) return;
        try {
          this.#origins.set(promise, this.#originOfNext());
        } catch {
          // An error here would end the program. The stack may have been about to overflow.
        }
      },
      before: (promise) => {
        this.#running = this.#origins.get(promise);
      },
      after: () => {
        this.#running = undefined;
        if (!this.#isThorough && this.#readsLeft() < 0) this.#pause();
      },
    });
    this.#unhook = () => unhook();
  }

  #pause(): void {
    this.#unhook?.();
    this.#unhook = null;
    this.#running = undefined;
  }

  #originOfNext(): PromiseOrigin {
    const running = this.#running;
    // What TF.js's own async code goes on to start is nearly always its own too.
    if (running?.isTfjs && !(this.#isThorough && this.#readsLeft() > 0)) {
      if (!this.#isThorough) this.#spent += COST_OF_INHERITING;
      return running;
    }
    if (!this.#isThorough && this.#readsLeft() < 0) return { user: null, between: [], isTfjs: false };
    this.#spent++;
    const frames = this.#stacks.capture();
    const isTfjs = this.#stacks.beganInTfjs;
    if (userFrameOf(frames)) return { user: frames, between: [], isTfjs };
    const between = frames.filter(({ owner }) => owner === 'dependency');
    if (running && between.length === 0) return isTfjs && !running.isTfjs ? { ...running, isTfjs } : running;
    return { user: running?.user ?? null, between, isTfjs };
  }
}
