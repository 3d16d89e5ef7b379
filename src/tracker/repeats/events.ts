// How an event is told from another, and so a cycle from the one before.
import type { Entry } from '../ledger/entries.js';
import type { Origin } from '../stacks/origins.js';

/** An event's code is its type, plus this many times the distance of its tensor's id from the cycle's start. */
export const TYPES = 128;
/** Added to the type where the tensor is a variable, or older than the last cycle, and so has no such distance. */
export const OLD = 64;
/** The first tensor on a `dataId`, a further one, and a variable's new value. Other types are defined by the hooks. */
export const BIRTH = 0;
export const CLONE = 1;
export const ASSIGN = 2;
export const FIRST_DEFINED_TYPE = 3;

/** Two events are alike if these are. */
export interface Signal {
  code: number;
  key: unknown;
  /** Of a birth: a hash of its shape, and whether it is a view. */
  shape: number;
  isView: boolean;
}

export interface Birth {
  entry: Entry;
  isOffDevice: boolean;
  /** For a view that the cursor can check, the tensor that it is of. */
  viewed: { id: number; isVariable: boolean } | null;
}

/** An event as it was rehearsed. */
export interface Event extends Signal {
  type: number;
  /** Its tensor's id, or -1. */
  id: number;
  /** For its handler. The same event in a later cycle is taken to have the same. */
  extra: unknown;
  /** Its handler returned true. */
  result: boolean;
  /** The cursor cannot check this event alone, so the follower must. */
  needsFullCheck: boolean;
  origin: Origin | null;
  birth: Birth | null;
}

export function hashShape(shape: readonly number[]): number {
  let hash = shape.length;
  for (let axis = 0; axis < shape.length; axis++) {
    hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + (shape[axis] as number);
  }
  return hash | 0;
}
