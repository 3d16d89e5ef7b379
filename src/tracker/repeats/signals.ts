// Says what a tensor's event has to have in common with another, for the two to be alike.
import { type Backend, isVariable, type Tensor } from '../../tfjs/types.js';
import type { Tracker } from '../tracker.js';
import { ASSIGN, BIRTH, CLONE, hashShape, KINDS, OLD, type Signal } from './events.js';

/** Steps that each read another of many like tensors, such as batches that were loaded ahead, still repeat. */
function likenessOf({ births, leaks }: Tracker, id: number): unknown {
  const entry = births.find(id);
  if (!entry || births.isOfVariable(entry) || leaks.awaitsFirstRead(entry)) return id;
  return entry.buffer.offDevice && !entry.buffer.isShared ? id : entry.tag;
}

export function signalAbout(tracker: Tracker, kind: number, tensor: Tensor, extra: unknown): Signal {
  const { cursor, feed } = tracker;
  const { id } = tensor;
  if (id > cursor.earlierBase && !isVariable(tensor)) {
    return { code: kind + (id - cursor.base) * KINDS, key: extra, shape: 0, isView: false };
  }
  return { code: kind + OLD, key: kind === feed.read ? likenessOf(tracker, id) : id, shape: 0, isView: false };
}

/** A variable's new value goes by the birth that it came from. Its code is negative where that is not of this cycle. */
export function signalOfBirth({ cursor }: Tracker, tensor: Tensor, backend: Backend | null, isView: boolean): Signal {
  if (!isVariable(tensor)) {
    const code = (backend ? BIRTH : CLONE) + (tensor.id - cursor.base) * KINDS;
    return { code, key: tensor.dtype, shape: hashShape(tensor.shape), isView };
  }
  let value = cursor.births - 1;
  while (value >= 0 && cursor.dataIds[value] !== tensor.dataId) value--;
  return { code: ASSIGN + value * KINDS, key: tensor.id, shape: 0, isView: false };
}
