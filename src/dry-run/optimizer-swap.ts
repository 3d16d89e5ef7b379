// The what-ifs that change the update: another optimizer, and gradients that are summed over several batches.
import { InputError } from '../core/input-error.js';
import { OPTIMIZERS, type OptimizerName, type WhatIfs } from '../core/plan/plan.js';
import type { Patches } from '../tfjs/patches.js';
import type { Tensor } from '../tfjs/types.js';
import type { Tracker } from '../tracker/tracker.js';

type Gradients = { name: string; tensor: Tensor | null }[] | Record<string, Tensor | null>;

export interface Updater {
  applyGradients(gradients: Gradients): void;
}

type Exports = Record<string, { prototype?: Updater } | undefined> & {
  train?: Record<OptimizerName, (rate: number, momentum?: number) => Updater>;
};

/** No figure of an optimizer's changes what it allocates. */
const [RATE, MOMENTUM] = [0.01, 0.9];

function corePackages({ host }: Tracker): Exports[] {
  return (host.loadedPackages() as Exports[]).filter((exports) => Object.hasOwn(exports, 'train'));
}

export function newOptimizer(tracker: Tracker, name: OptimizerName): Updater {
  const train = corePackages(tracker)[0]?.train;
  if (!train) throw new InputError(`cannot make the optimizer ${name}, since TF.js is bundled into the program`);
  return train[name](RATE, MOMENTUM);
}

/** Each pass is traced as the last of its group, which holds the most: the sums, the new gradients and the update. */
function accumulator({ engine }: Tracker): (gradients: Gradients) => Gradients {
  const sums = new Map<string, Tensor>();
  const run = (kernelName: string, inputs: Record<string, Tensor>): Tensor =>
    engine.runKernelFunc({ kernelName, inputs }) as Tensor;
  const add = (name: string, gradient: Tensor): Tensor => {
    const before = sums.get(name) ?? run('ZerosLike', { x: gradient });
    const sum = engine.keep(run('Add', { a: before, b: gradient }));
    before.dispose();
    sums.set(name, sum);
    return sum;
  };
  return (gradients) =>
    (Array.isArray(gradients) ? gradients : Object.entries(gradients).map(([name, tensor]) => ({ name, tensor }))).map(
      ({ name, tensor }) => ({ name, tensor: tensor && add(name, tensor) }),
    );
}

/** Returns a function that says whether any update went through it. */
export function changeUpdates(tracker: Tracker, patches: Patches, { optimizer, accumulate }: WhatIfs): () => boolean {
  const { engine } = tracker;
  const accumulated = accumulate > 1 ? accumulator(tracker) : (gradients: Gradients): Gradients => gradients;
  const substitutes = new WeakMap<Updater, Updater>();
  const hooked = new WeakSet<object>();
  let isUpdating = false;
  let wasUsed = false;

  function hook(prototype: Updater): void {
    hooked.add(prototype);
    patches.replace(prototype, 'applyGradients', (apply) => {
      return function (this: Updater, gradients) {
        if (isUpdating) return apply.call(this, gradients);
        isUpdating = wasUsed = true;
        try {
          if (optimizer === null) return apply.call(this, accumulated(gradients));
          const substitute = substitutes.get(this) ?? newOptimizer(tracker, optimizer);
          substitutes.set(this, substitute);
          substitute.applyGradients(accumulated(gradients));
        } finally {
          isUpdating = false;
        }
      };
    });
  }
  // TF.js has loaded by the time of a gradient.
  patches.wrap(engine, 'gradients', () => {
    for (const exports of corePackages(tracker)) {
      for (const name of Object.keys(exports)) {
        const isBuiltIn = OPTIMIZERS.some((known) => name.toLowerCase() === `${known}optimizer`);
        const prototype = isBuiltIn ? exports[name]?.prototype : undefined;
        if (prototype && !hooked.has(prototype)) hook(prototype);
      }
    }
    return undefined;
  });
  return () => wasUsed;
}
