import { isRootPrototype, rootPrototypeOf, trapNewField } from '../../tfjs/field-traps.js';
import type { SavingEngine } from '../engine-types.js';
import type { Windows } from '../windows.js';
import type { Hook } from './hook.js';

type Update = (this: Optimizer, ...args: unknown[]) => unknown;

interface Optimizer {
  iterations_?: number;
  minimize: Update;
  applyGradients: Update;
}

/** Fields that only optimizers are given. The last finds any optimizer, but not before its first update ends. */
const FIELDS = ['accumulatedFirstMoment', 'accumulatedGrads', 'accumulatedMeanSquares', 'iterations_'];
/** As TF.js loads, it puts its optimizers in a table by name. This is the first. */
const FIRST_REGISTERED = 'Adadelta';

/**
 * Makes each update a window, so that it runs as a whole, and can be undone as a whole. The classes are found as TF.js
 * loads, among `packages` where it has loaded, and otherwise by their instances. Returns what removes the traps.
 */
export function hookOptimizers(engine: SavingEngine, packages: object[], windows: Windows, hook: Hook): (() => void)[] {
  const hooked = new WeakSet<object>();
  const asWindow = (update: Update): Update =>
    function (...args) {
      hookClass(Object.getPrototypeOf(this));
      const { iterations_ } = this;
      const undoCount = (): unknown => Object.assign(this, { iterations_ });
      return windows.enter('update', () => update.apply(this, args), undoCount);
    };
  function hookClass(prototype: Optimizer | undefined): void {
    if (!prototype || isRootPrototype(prototype) || hooked.has(prototype) || !('minimize' in prototype)) return;
    hooked.add(prototype);
    for (const method of ['minimize', 'applyGradients'] as const) {
      if (Object.hasOwn(prototype, method)) hook(prototype, method, 'inner', asWindow);
    }
    hookClass(Object.getPrototypeOf(prototype));
  }

  for (const exports of packages) {
    for (const name of Object.keys(exports))
      if (name.endsWith('Optimizer')) hookClass(Reflect.get(exports, name)?.prototype);
  }
  const root = rootPrototypeOf(engine);
  const removers = FIELDS.map((field) => trapNewField(root, field, (owner) => hookClass(Object.getPrototypeOf(owner))));
  let table: Record<string, [{ prototype: Optimizer }] | undefined> | null = null;
  const removeTableTrap = trapNewField(root, FIRST_REGISTERED, (found) => {
    table = found as typeof table;
    removeTableTrap();
  });
  // There is nothing to update before there is a variable, and by then TF.js has loaded.
  hook(engine, 'makeVariable', 'outer', (make) => (...args) => {
    removeTableTrap();
    for (const entry of Object.values(table ?? {})) hookClass(entry?.[0]?.prototype);
    table = null;
    return make.apply(engine, args);
  });
  return [...removers, removeTableTrap];
}
