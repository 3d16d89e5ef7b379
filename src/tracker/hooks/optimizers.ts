import { isRootPrototype } from '../../tfjs/field-traps.js';
import { isTensor, type Optimizer, type Tensor } from '../../tfjs/types.js';
import type { Routine } from '../activity/routines.js';
import type { Leave } from '../activity/steps.js';
import type { EventType } from '../repeats/handlers.js';
import { hashText } from '../stacks/signatures.js';
import type { NameGradient } from './gradients.js';
import type { HookParts } from './parts.js';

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
  readonly #parts: HookParts;
  readonly #nameGradient: NameGradient;
  readonly #hooked = new WeakSet<object>();
  /** The count of variables made when each optimizer was last searched for slots. */
  readonly #searchedAt = new WeakMap<Optimizer, number>();
  readonly #updateBegan: EventType<[Optimizer, Routine]>;

  constructor(parts: HookParts, nameGradient: NameGradient) {
    this.#nameGradient = nameGradient;
    this.#parts = parts;
    this.#updateBegan = parts.handlers.defineCall((optimizer, routine) => this.#beginUpdate(optimizer, routine));
  }

  /** Hooks a class and those that it extends. A subclass that is not yet known is found at its first use. */
  hookClass(prototype: object): void {
    if (isRootPrototype(prototype) || this.#hooked.has(prototype)) return;
    this.#hooked.add(prototype);
    const { patches, feed } = this.#parts;
    if (Object.hasOwn(prototype, 'applyGradients')) {
      const routine: Routine = { hash: hashText('update'), isPlain: null, callsBack: false };
      patches.wrap<Optimizer>(prototype, 'applyGradients', (optimizer, [gradients]) => {
        this.#nameGradients(gradients as Gradients);
        return feed.enter(this.#updateBegan, optimizer, routine);
      });
    }
    for (const method of ['minimize', 'computeGradients', 'incrementIterations']) {
      if (!Object.hasOwn(prototype, method)) continue;
      patches.wrap<Optimizer>(prototype, method, (optimizer) => {
        this.hookClass(Object.getPrototypeOf(optimizer));
        return undefined;
      });
    }
    this.hookClass(Object.getPrototypeOf(prototype));
  }

  nameState(optimizer: Optimizer): void {
    const { labels, lifetimes } = this.#parts;
    const mayHaveNewSlots = this.#searchedAt.get(optimizer) !== labels.variablesMade;
    for (const [field, value] of Object.entries(optimizer)) {
      if (isTensor(value)) {
        const tag = lifetimes.entryOf(value)?.tag;
        if (!tag || (tag.role === 'scalar' && !mayHaveNewSlots) || tag.layer !== null) continue;
        const name = `${optimizer.getClassName?.() ?? 'optimizer'}/${field}`;
        lifetimes.label(value, { category: 'optimizer', role: value.size === 1 ? 'scalar' : 'slot', name });
      } else if (mayHaveNewSlots && Array.isArray(value)) {
        for (const slot of value) if (isSlot(slot)) this.#nameSlot(slot, optimizer);
      }
    }
    this.#searchedAt.set(optimizer, labels.variablesMade);
  }

  #beginUpdate(optimizer: Optimizer, routine: Routine): Leave {
    const end = this.#parts.steps.beginUpdate();
    const endRoutine = this.#parts.ops.beginRoutine(routine);
    return (threw) => {
      endRoutine?.();
      this.nameState(optimizer);
      end?.(threw);
    };
  }

  #nameSlot({ originalName, variable }: Slot, optimizer: Optimizer): void {
    const { engine, lifetimes, leaks } = this.#parts;
    const entry = lifetimes.entryOf(variable);
    if (entry) leaks.noteOwner(entry, optimizer);
    const cut = originalName.lastIndexOf('/');
    const weight = engine.state.registeredVariables[originalName.slice(0, cut)];
    const tag = weight && lifetimes.entryOf(weight)?.tag;
    const name = tag ? tag.name + originalName.slice(cut) : originalName;
    lifetimes.label(variable, { category: 'optimizer', role: 'slot', name, layer: tag?.layer ?? null });
  }

  /** The program may have clipped or summed the gradients, and those are new tensors. */
  #nameGradients(gradients: Gradients | null | undefined): void {
    const { engine } = this.#parts;
    const named = Array.isArray(gradients)
      ? gradients
      : Object.entries(gradients ?? {}).map(([name, tensor]) => ({ name, tensor }));
    for (const item of named) {
      const weight = engine.state.registeredVariables[item?.name];
      if (weight && isTensor(item.tensor)) this.#nameGradient(item.tensor, weight);
    }
  }
}
