// TF.js's exports cannot be patched and its engine knows no layer, so the classes are found in two other ways.
import type { Tracker } from './tracker.js';

type Exports = Record<string, { prototype?: object; Layer?: { prototype?: object } } | undefined>;

const OPTIMIZER_CLASSES = ['SGD', 'Momentum', 'Adagrad', 'Adadelta', 'Adam', 'Adamax', 'RMSProp'];

/** Among the loaded packages. This also finds the classes of objects that were made before tracking began. */
export function hookLoadedClasses(tracker: Tracker): void {
  for (const exports of tracker.host.loadedPackages() as Exports[]) {
    // Own keys only: Node warns of a missing one on a package that is still loading.
    const prototypeOf = (name: string): object | null =>
      (Object.hasOwn(exports, name) && exports[name]?.prototype) || null;
    for (const name of OPTIMIZER_CLASSES) tracker.optimizers.hookClass(prototypeOf(`${name}Optimizer`));
    for (const name of ['Sequential', 'RNN']) tracker.layers.hookClass(prototypeOf(name));
    const graphModel = prototypeOf('GraphModel');
    if (graphModel) tracker.graphs.hookModelClass(graphModel);
  }
}

/**
 * By a field that only their instances are given, which works in a bundle too. A setter on Object.prototype sees the
 * first assignment, and then makes the field just as the assignment would have.
 */
export function hookClassesOnFirstUse(tracker: Tracker): void {
  const { patches, layers, optimizers, graphs } = tracker;
  const traps: Record<string, (instance: object, prototype: object) => void> = {
    _callHook: (instance, prototype) => 'apply' in instance && layers.hookClass(prototype),
    _functionExecutorMap: (instance, prototype) => 'processStack' in instance && graphs.hookExecutorClass(prototype),
    accumulatedFirstMoment: hookOptimizer,
    accumulatedGrads: hookOptimizer,
    accumulatedMeanSquares: hookOptimizer,
    iterations_: hookOptimizer,
  };
  function hookOptimizer(instance: object, prototype: object): void {
    if ('applyGradients' in instance) optimizers.hookClass(prototype);
  }

  for (const [field, onInstance] of Object.entries(traps)) {
    if (field in Object.prototype) continue;
    Object.defineProperty(Object.prototype, field, {
      configurable: true,
      set(this: object, value: unknown) {
        Reflect.defineProperty(this, field, { value, writable: true, enumerable: true, configurable: true });
        patches.guard(() => onInstance(this, Object.getPrototypeOf(this)));
      },
    });
    patches.onUndo(() => Reflect.deleteProperty(Object.prototype, field));
  }
}
