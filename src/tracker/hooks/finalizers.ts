// A program that frees its tensors when their wrappers are collected would be mended by the collections that a thorough
// run forces. So the run looks out for one, and then forces none.
import { isTensor, type Tensor } from '../../tfjs/types.js';
import type { HookParts } from './parts.js';

const MOST_FIELDS = 16;

/** The tensors in a wrapper, or in the lists that it holds. Getters are left unread. */
function tensorsNear(value: unknown, depth = 2): Tensor[] {
  if (isTensor(value)) return [value];
  if (depth === 0 || typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  const fields = Object.getOwnPropertyDescriptors(Array.isArray(value) ? value.slice(0, MOST_FIELDS) : value);
  return Object.values(fields)
    .slice(0, MOST_FIELDS)
    .flatMap((field) => tensorsNear(field.value, depth - 1));
}

export function hookFinalizers({ patches, lifetimes, leaks }: HookParts): void {
  const inspect = (value: unknown): void => {
    for (const { id } of tensorsNear(value)) {
      const entry = lifetimes.find(id);
      if (entry) leaks.marks.add(entry, 'finalized');
      leaks.stopForcing();
    }
  };
  patches.wrap(FinalizationRegistry.prototype, 'register', (_registry, [target, held]) => {
    inspect(target);
    inspect(held);
    // What a callback will free cannot be seen.
    if (typeof held === 'function') leaks.stopForcing();
    return undefined;
  });
  patches.wrap(WeakRef.prototype, 'deref', () => inspect);
}
