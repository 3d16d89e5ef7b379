import type { Backend, Tensor } from '../../tfjs/types.js';
import { ASSIGN, BIRTH, CLONE, type Event, hashShape, OLD, TYPES } from './events.js';

const NO_EVENT = Number.NaN;

/**
 * The place in a pattern. Its checks are all that most events of a repeated step cost. TensorFlow empties the
 * processor's caches at each op, so that cost goes by the code and the objects touched: keep both few.
 * Each check does all its work even where it fails, so that V8 has seen it all before the first pattern.
 */
export class Cursor {
  /** The events so far in this cycle. It stays 0 while no pattern is followed. */
  at = 0;
  isOn = true;
  /** The highest tensor id when this cycle began, and when the one before did. */
  base = 0;
  earlierBase = 0;
  /** Of this cycle's lifetimes. Only the cpu backend keeps memory alive by a `dataId`, and it has no patterns. */
  dataIds: (object | null)[] = [];
  births = 1;
  // Not #private, which V8 reads by a slower way until it has optimized the reader.
  private codes = new Float64Array(0);
  /** The hash of a new tensor's shape, or the number of the birth that a variable's new value is of. */
  private details = new Int32Array(0);
  private keys: unknown[] = [];
  private backend: object | null = {};

  /** V8 takes a field that has never changed for a constant, and deoptimizes when it does. So each is changed here. */
  constructor() {
    this.halt();
    this.beginCycle(-1, []);
    this.beginCycle(-1, []);
  }

  /** Moves on if the pattern's next event is this one. */
  passes(type: number, key: unknown): boolean {
    const { at } = this;
    const isSameKey = this.keys[at] === key;
    const passes = this.codes[at] === type && isSameKey;
    this.at = at + (passes ? 1 : 0);
    return passes;
  }

  passesTensor(type: number, id: number): boolean {
    const { at } = this;
    const code = this.codes[at];
    const isSameOld = code === type + OLD + id * TYPES;
    const passes = code === type + (id - this.base) * TYPES || isSameOld;
    this.at = at + (passes ? 1 : 0);
    return passes;
  }

  /** `backend` is null where the tensor is on a `dataId` that TF.js knew before. */
  passesBirth(tensor: Tensor, backend: Backend | null): boolean {
    const { at, births } = this;
    const { id, dtype, shape, dataId } = tensor;
    const isOnBackend = backend === this.backend;
    const isSameShape = this.details[at] === hashShape(shape);
    const isSameType = this.keys[at] === dtype;
    const isSameCode = this.codes[at] === (backend === null ? CLONE : BIRTH) + (id - this.base) * TYPES;
    const passes = isSameCode && isSameShape && isSameType && (isOnBackend || backend === null);
    this.dataIds[births] = passes ? dataId : null;
    this.births = births + (passes ? 1 : 0);
    this.at = at + (passes ? 1 : 0);
    return passes;
  }

  /** A variable's new value must be that of the same birth in the cycle. */
  passesAssign({ id, dataId }: Tensor): boolean {
    const { at, births, dataIds } = this;
    const isSameValue = dataIds[this.details[at] as number] === dataId;
    const passes = this.codes[at] === ASSIGN + id * TYPES && isSameValue;
    dataIds[births] = passes ? dataId : null;
    this.births = births + (passes ? 1 : 0);
    this.at = at + (passes ? 1 : 0);
    return passes;
  }

  /** The cycle's last event must need a full check, so that the cursor never runs past it. */
  follow(events: Event[], backend: Backend): void {
    const codes = new Float64Array(events.length);
    const details = new Int32Array(events.length);
    const keys: unknown[] = [];
    for (const { type, code, id, key, shape, needsFullCheck } of events) {
      const at = keys.push(key) - 1;
      if (needsFullCheck) codes[at] = NO_EVENT;
      else if (type === ASSIGN) codes[at] = ASSIGN + id * TYPES;
      else codes[at] = code + (code === type + OLD ? id * TYPES : 0);
      details[at] = type === ASSIGN ? (code - ASSIGN) / TYPES : shape;
    }
    this.codes = codes;
    this.details = details;
    this.keys = keys;
    this.backend = backend;
    this.isOn = true;
  }

  halt(): void {
    this.codes = Float64Array.of(NO_EVENT);
    this.details = new Int32Array(1);
    this.keys = [null];
    this.backend = null;
    this.at = 0;
    this.isOn = false;
  }

  forgetBirths(): void {
    this.dataIds = [];
    this.births = 0;
  }

  beginCycle(base: number, dataIds: (object | null)[]): void {
    this.earlierBase = this.base;
    this.base = base;
    this.dataIds = dataIds;
    this.births = 0;
    this.at = 0;
  }
}
