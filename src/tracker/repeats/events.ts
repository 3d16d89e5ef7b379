// How an event is told from another, and so a cycle from the one before.
import type { Entry } from '../ledger/entries.js';
import type { Origin } from '../stacks/origins.js';

/** An event's code is its kind, plus this many times the distance of its tensor's id from the cycle's start. */
export const KINDS = 64;
/** Added to the kind where the tensor is a variable, or older than the last cycle, and so has no such distance. */
export const OLD = 32;
/** The first tensor on a `dataId`, a further one, and a variable's new value. Other kinds are defined by the hooks. */
export const BIRTH = 0;
export const CLONE = 1;
export const ASSIGN = 2;
export const FIRST_DEFINED_KIND = 3;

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
  /** For a view that needs no care, the tensor that it is of. */
  viewed: { id: number; isVariable: boolean } | null;
}

/** An event as it was rehearsed. */
export interface Event extends Signal {
  kind: number;
  /** Its tensor's id, or -1. */
  id: number;
  /** For its handler. The like event in a later cycle is taken to have the same. */
  extra: unknown;
  /** Its handler returned true. */
  result: boolean;
  /** Its like needs more than the cursor's glance. */
  needsCare: boolean;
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
