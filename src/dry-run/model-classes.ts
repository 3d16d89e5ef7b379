import { trapNewField } from '../tfjs/field-traps.js';
import type { Patches } from '../tfjs/patches.js';

/** A field that each constructor sets, and a method that the class has of its own. */
const MARKS = { layers: ['isTraining', 'fitLoop'], graph: ['modelUrl', 'executeAsync'] } as const;

/** Calls `found` with the prototype of LayersModel or GraphModel as its first instance is made, in a bundle too. */
export function whenModelIsMade(kind: keyof typeof MARKS, patches: Patches, found: (prototype: object) => void): void {
  const [field, method] = MARKS[kind];
  const known = new WeakSet<object>();
  const removeTrap = trapNewField(Object.prototype, field, (instance) => {
    let base: object | null = null;
    for (let link = Object.getPrototypeOf(instance); link; link = Object.getPrototypeOf(link)) {
      if (Object.hasOwn(link, method) && Object.hasOwn(link, 'save')) base = link;
    }
    if (!base || known.has(base)) return;
    known.add(base);
    found(base);
  });
  patches.onUndo(removeTrap);
}
