import { isRootPrototype, rootPrototypeOf, trapNewField } from '../../tfjs/field-traps.js';
import type { SavingEngine } from '../engine-types.js';
import type { Windows } from '../windows.js';
import type { Hook } from './hook.js';

interface Optimizer {
  iterations_?: number;
  minimize(...args: unknown[]): unknown;
  applyGradients(...args: unknown[]): unknown;
}

/** Fields that only optimizers are given. The last finds any optimizer, but not before its first update ends. */
const FIELDS = ['accumulatedFirstMoment', 'accumulatedGrads', 'accumulatedMeanSquares', 'accumulations', 'iterations_'];
/** As TF.js loads, it puts its optimizers in a table by name. This is the first. */
const FIRST_REGISTERED = 'Adadelta';

/** Makes each update a window, so that it runs as a whole, after the gradients that it needs have been disposed. */
export function hookOptimizers(engine: SavingEngine, windows: Windows, hook: Hook): (() => void)[] {
  const hooked = new WeakSet<object>();
  function hookClass(prototype: Optimizer): void {
    if (isRootPrototype(prototype) || hooked.has(prototype) || !('minimize' in prototype)) return;
    hooked.add(prototype);
    for (const method of ['minimize', 'applyGradients'] as const) {
      if (!Object.hasOwn(prototype, method)) continue;
      hook(
        prototype,
        method,
        'inner',
        (inner) =>
          function (this: Optimizer, ...args) {
            hookClass(Object.getPrototypeOf(this));
            const { iterations_ } = this;
            return windows.enter(
              'update',
              () => inner.apply(this, args),
              () => Object.assign(this, { iterations_ }),
            );
          },
      );
    }
    hookClass(Object.getPrototypeOf(prototype));
  }

  const root = rootPrototypeOf(engine);
  const removers = FIELDS.map((field) => trapNewField(root, field, (owner) => hookClass(Object.getPrototypeOf(owner))));
  let table: Record<string, [{ prototype: Optimizer }]> = {};
  const removeTableTrap = trapNewField(root, FIRST_REGISTERED, (found) => {
    table = found as typeof table;
  });
  // There is nothing to update before there is a variable, and by then TF.js has loaded.
  hook(engine, 'makeVariable', 'outer', (make) => (...args) => {
    removeTableTrap();
    for (const entry of Object.values(table)) if (entry?.[0]?.prototype) hookClass(entry[0].prototype);
    table = {};
    return make.apply(engine, args);
  });
  return [...removers, removeTableTrap];
}
