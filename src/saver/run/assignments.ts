import type { Tensor } from '../../tfjs/types.js';
import type { AssignableVariable } from '../engine-types.js';
import type { RealTensors } from '../real-tensors.js';

/** Keeps what each variable held before it was assigned, so that the assignments can be undone if a run fails. */
export class Assignments {
  readonly olds = new Map<AssignableVariable, Tensor>();
  readonly #tensors: RealTensors;

  constructor(tensors: RealTensors) {
    this.#tensors = tensors;
  }

  willAssign(variable: AssignableVariable): void {
    if (!this.olds.has(variable)) this.olds.set(variable, this.#tensors.hold(variable));
  }

  forget(variable: AssignableVariable): void {
    const old = this.olds.get(variable);
    this.olds.delete(variable);
    if (old) this.#tensors.release(old);
  }

  commit(): void {
    for (const variable of this.olds.keys()) this.forget(variable);
  }

  undo(): void {
    for (const [variable, old] of this.olds) variable.assign(old);
    this.commit();
  }
}
