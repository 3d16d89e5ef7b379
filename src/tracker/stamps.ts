/** Notes on TF.js's objects. They neither keep the object alive nor show in it. */
export interface Stamps<Note> {
  get(target: object): Note | undefined;
  set(target: object, note: Note): void;
}

class ReturnsTarget {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is how a subclass puts its private fields on `target`
    return target;
  }
}

/** Private fields cost a fraction of a WeakMap's time and memory, and no reflection can see them. */
class FieldStamp extends ReturnsTarget {
  #writer: object | null = null;
  #note: unknown;

  static get(target: object, writer: object): unknown {
    return #writer in target && target.#writer === writer ? target.#note : undefined;
  }

  static set(target: object, writer: object, note: unknown): void {
    const stamped = #writer in target ? target : new FieldStamp(target);
    stamped.#writer = writer;
    stamped.#note = note;
  }
}

let fieldsAreTaken = false;

/**
 * An object has one pair of fields, so only one tracker at a time can use them. One that runs beside it gets WeakMaps.
 * A tracker's own stamps must be for different objects.
 */
export class StampSource {
  readonly #hasFields = !fieldsAreTaken;

  constructor() {
    fieldsAreTaken = true;
  }

  create<Note>(): Stamps<Note> {
    if (!this.#hasFields) return new WeakMap<object, Note>();
    const writer = {};
    return {
      get: (target) => FieldStamp.get(target, writer) as Note | undefined,
      set: (target, note) => FieldStamp.set(target, writer, note),
    };
  }

  release(): void {
    if (this.#hasFields) fieldsAreTaken = false;
  }
}
