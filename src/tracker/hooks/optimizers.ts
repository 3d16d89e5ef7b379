import { isRootPrototype } from '../../tfjs/field-traps.js';
import { isTensor, type Optimizer, type Tensor } from '../../tfjs/types.js';
import type { Stretch } from '../activity/ops.js';
import type { Kind, Leave } from '../repeats/feed.js';
import { hashText } from '../stacks/signatures.js';
import type { Tracker } from '../tracker.js';

/** How TF.js's optimizers hold their slots. `originalName` is the weight's registered name and a suffix. */
interface Slot {
  originalName: string;
  variable: Tensor;
}

type Gradients = { name: string; tensor: Tensor | null }[] | Record<string, Tensor | null>;

function isSlot(value: unknown): value is Slot {
  const slot = value as Partial<Slot> | null | undefined;
  return typeof slot?.originalName === 'string' && isTensor(slot.variable);
}

/** Finds updates, and names what an optimizer holds. */
export class OptimizerHooks {
  readonly #tracker: Tracker;
  readonly #hooked = new WeakSet<object>();
  /** The count of variables made when each optimizer was last searched for slots. */
  readonly #searchedAt = new WeakMap<Optimizer, number>();
  readonly #updateBegan: Kind<[Optimizer, Stretch]>;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#updateBegan = tracker.feed.defineCall((optimizer, stretch) => this.#beginUpdate(optimizer, stretch));
  }

  /** Hooks a class and those that it extends. A subclass that is not yet known is found at its first use. */
  hookClass(prototype: object): void {
    if (isRootPrototype(prototype) || this.#hooked.has(prototype)) return;
    this.#hooked.add(prototype);
    const { patches, feed } = this.#tracker;
    if (Object.hasOwn(prototype, 'applyGradients')) {
      const stretch: Stretch = { hash: hashText('update'), isPlain: null, callsBack: false };
      patches.beside<Optimizer>(prototype, 'applyGradients', (optimizer, [gradients]) => {
        this.#nameGradients(gradients as Gradients);
        return feed.enter(this.#updateBegan, optimizer, stretch);
      });
    }
    for (const method of ['minimize', 'computeGradients', 'incrementIterations']) {
      if (!Object.hasOwn(prototype, method)) continue;
      patches.beside<Optimizer>(prototype, method, (optimizer) => {
        this.hookClass(Object.getPrototypeOf(optimizer));
        return undefined;
      });
    }
    this.hookClass(Object.getPrototypeOf(prototype));
  }

  nameState(optimizer: Optimizer): void {
    const { labels, births } = this.#tracker;
    const mayHaveNewSlots = this.#searchedAt.get(optimizer) !== labels.variablesMade;
    for (const [field, value] of Object.entries(optimizer)) {
      if (isTensor(value)) {
        const tag = births.entryOf(value)?.tag;
        if (!tag || (tag.role === 'scalar' && !mayHaveNewSlots) || tag.layer !== null) continue;
        const name = `${optimizer.getClassName?.() ?? 'optimizer'}/${field}`;
        labels.set(value, { category: 'optimizer', role: value.size === 1 ? 'scalar' : 'slot', name });
      } else if (mayHaveNewSlots && Array.isArray(value)) {
        for (const slot of value) if (isSlot(slot)) this.#nameSlot(slot);
      }
    }
    this.#searchedAt.set(optimizer, labels.variablesMade);
  }

  #beginUpdate(optimizer: Optimizer, stretch: Stretch): Leave {
    const end = this.#tracker.steps.beginUpdate();
    const endStretch = this.#tracker.calls.beginStretch(stretch);
    return (threw) => {
      endStretch?.();
      this.nameState(optimizer);
      end?.(threw);
    };
  }

  #nameSlot({ originalName, variable }: Slot): void {
    const { engine, births, labels } = this.#tracker;
    const cut = originalName.lastIndexOf('/');
    const weight = engine.state.registeredVariables[originalName.slice(0, cut)];
    const tag = weight && births.entryOf(weight)?.tag;
    const name = tag ? tag.name + originalName.slice(cut) : originalName;
    labels.set(variable, { category: 'optimizer', role: 'slot', name, layer: tag?.layer ?? null });
  }

  /** The program may have clipped or summed the gradients, and those are new tensors. */
  #nameGradients(gradients: Gradients | null | undefined): void {
    const { engine, labels } = this.#tracker;
    const named = Array.isArray(gradients)
      ? gradients
      : Object.entries(gradients ?? {}).map(([name, tensor]) => ({ name, tensor }));
    for (const item of named) {
      const weight = engine.state.registeredVariables[item?.name];
      if (weight && isTensor(item.tensor)) labels.noteGradient(item.tensor, weight);
    }
  }
}
