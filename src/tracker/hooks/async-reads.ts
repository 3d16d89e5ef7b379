// TF.js's build for Node is ES5, where each call of an async method leaves a closure in V8's old space. Through it, a
// tensor that was read with `await` outlives every minor collection, and its loss would show only minutes later.
// So such a method is given a copy of a sampled tensor. It only reads the copy's fields.
import type { Method } from '../../tfjs/method-chain.js';
import type { Tensor } from '../../tfjs/types.js';
import type { HookParts } from './parts.js';

const ASYNC_READS = ['data', 'array', 'buffer', 'bytes'];

export function hookAsyncReads(sample: Tensor, { patches, leaks }: HookParts): void {
  const prototype: Record<string, Method> = Object.getPrototypeOf(sample);
  // A method that the program has wrapped might keep its `this`, so it is left alone.
  const isTfjsEs5 = (name: string): boolean => String(prototype[name]).includes('return __generator(this,');
  for (const name of ASYNC_READS.filter(isTfjsEs5)) {
    patches.replace(prototype, name, (inner) => {
      return function (this: Tensor, ...args: never[]): unknown {
        const isSampled = patches.active && leaks.isSampled(this?.dataId);
        return inner.apply((isSampled ? Object.assign(Object.create(prototype), this) : this) as never, args);
      };
    });
  }
}
