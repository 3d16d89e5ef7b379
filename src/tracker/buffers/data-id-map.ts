import type { TensorBuffer } from '../ledger/entries.js';

class ReturnsTarget {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how a subclass puts its private fields on `target`
    return target;
  }
}

/** Private fields cost a fraction of a WeakMap's time and memory, and no reflection can see them. */
class Stamp extends ReturnsTarget {
  #writer: Stamps;
  #buffer: TensorBuffer;

  constructor(target: object, writer: Stamps, buffer: TensorBuffer) {
    super(target);
    this.#writer = writer;
    this.#buffer = buffer;
  }

  static get(target: object, writer: Stamps): TensorBuffer | undefined {
    return #writer in target && target.#writer === writer ? target.#buffer : undefined;
  }

  static set(target: object, writer: Stamps, buffer: TensorBuffer): void {
    const stamp = #writer in target ? target : new Stamp(target, writer, buffer);
    stamp.#writer = writer;
    stamp.#buffer = buffer;
  }
}

let fieldsAreTaken = false;

/**
 * Ties a `dataId`, or an array buffer, to its buffer in the ledger, and neither keeps it alive nor shows in it.
 * An object has one pair of fields, so only one tracker at a time can use them. One beside it gets a WeakMap.
 */
export class Stamps {
  readonly #map = fieldsAreTaken ? new WeakMap<object, TensorBuffer>() : null;

  constructor() {
    fieldsAreTaken = true;
  }

  get(target: object): TensorBuffer | undefined {
    return this.#map ? this.#map.get(target) : Stamp.get(target, this);
  }

  set(target: object, buffer: TensorBuffer): void {
    if (this.#map) this.#map.set(target, buffer);
    else Stamp.set(target, this, buffer);
  }

  /** For an object that TF.js has only just made. */
  setNew(target: object, buffer: TensorBuffer): void {
    if (this.#map) this.#map.set(target, buffer);
    else new Stamp(target, this, buffer);
  }

  release(): void {
    if (!this.#map) fieldsAreTaken = false;
  }
}
