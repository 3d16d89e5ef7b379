import { bytesPerElement } from '../../tfjs/native-views.js';
import type { Tensor } from '../../tfjs/types.js';
import type { AssignableVariable } from '../engine-types.js';
import type { RealTensors } from '../real-tensors.js';

/** Keeps what each variable held before it was assigned, so that the assignments can be undone if a run fails. */
export class Assignments {
  readonly olds = new Map<AssignableVariable, Tensor>();
  bytes = 0;
  readonly #tensors: RealTensors;

  constructor(tensors: RealTensors) {
    this.#tensors = tensors;
  }

  willAssign(variable: AssignableVariable): void {
    if (this.olds.has(variable)) return;
    this.olds.set(variable, this.#tensors.hold(variable));
    this.bytes += variable.size * bytesPerElement(variable.dtype);
  }

  forget(variable: AssignableVariable): void {
    const old = this.olds.get(variable);
    if (!old) return;
    this.olds.delete(variable);
    this.bytes -= old.size * bytesPerElement(old.dtype);
    this.#tensors.release(old);
  }

  commit(): void {
    for (const variable of this.olds.keys()) this.forget(variable);
  }

  undo(): void {
    for (const [variable, old] of this.olds) variable.assign(old);
    this.commit();
  }
}
