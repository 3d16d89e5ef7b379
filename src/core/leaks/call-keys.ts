import type { Frame, Stack } from '../source-lines.js';

/** Three callers tell one use of a helper from another. Those further out vary without meaning, as after an `await`. */
const USER_FRAMES = 3;

/** Says which stacks are one call. Frames are told apart by identity, since two calls can share a line. */
export class CallKeys {
  readonly #numbers = new WeakMap<Frame, number>();
  readonly #keys = new WeakMap<Stack, string>();
  #lastNumber = 0;

  of(stack: Stack): string {
    let key = this.#keys.get(stack);
    if (key === undefined) {
      key = this.#make(stack);
      this.#keys.set(stack, key);
    }
    return key;
  }

  #make(stack: Stack): string {
    const numbers: number[] = [];
    let userFrames = 0;
    // A set, so that recursion gives one key at any depth.
    for (const frame of new Set(stack)) {
      if (userFrames > 0 && frame.owner !== 'user') continue;
      if (!this.#numbers.has(frame)) this.#numbers.set(frame, ++this.#lastNumber);
      numbers.push(this.#numbers.get(frame) ?? 0);
      if (frame.owner === 'user' && ++userFrames === USER_FRAMES) break;
    }
    return numbers.join();
  }
}
