import type { TensorBuffer } from '../ledger/entries.js';

/** A subclass of this puts its private fields on any object that it is given. */
class ReturnsTarget {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how a subclass puts its private fields on `target`
    return target;
  }
}

/** Private fields cost a fraction of a WeakMap's time and memory, and no reflection can see them. */
class PrivateFields extends ReturnsTarget {
  #writer: DataIdMap;
  #buffer: TensorBuffer;

  constructor(target: object, writer: DataIdMap, buffer: TensorBuffer) {
    super(target);
    this.#writer = writer;
    this.#buffer = buffer;
  }

  static get(target: object, writer: DataIdMap): TensorBuffer | undefined {
    return #writer in target && target.#writer === writer ? target.#buffer : undefined;
  }

  static set(target: object, writer: DataIdMap, buffer: TensorBuffer): void {
    const fields = #writer in target ? target : new PrivateFields(target, writer, buffer);
    fields.#writer = writer;
    fields.#buffer = buffer;
  }
}

let fieldsAreTaken = false;

/**
 * Ties a `dataId`, or an array buffer, to its buffer in the ledger, and neither keeps it alive nor shows in it.
 * An object has one pair of fields, so only one tracker at a time can use them. One beside it gets a WeakMap.
 */
export class DataIdMap {
  readonly #map = fieldsAreTaken ? new WeakMap<object, TensorBuffer>() : null;

  constructor() {
    fieldsAreTaken = true;
  }

  get(target: object): TensorBuffer | undefined {
    return this.#map ? this.#map.get(target) : PrivateFields.get(target, this);
  }

  set(target: object, buffer: TensorBuffer): void {
    if (this.#map) this.#map.set(target, buffer);
    else PrivateFields.set(target, this, buffer);
  }

  /** For an object that TF.js has only just made. */
  setNew(target: object, buffer: TensorBuffer): void {
    if (this.#map) this.#map.set(target, buffer);
    else new PrivateFields(target, this, buffer);
  }

  release(): void {
    if (!this.#map) fieldsAreTaken = false;
  }
}
