// Says what a tensor's event has to have in common with another, for the two to be alike.
import { type Backend, isVariable, type Tensor } from '../../tfjs/types.js';
import { ASSIGN, BIRTH, CLONE, hashShape, OLD, type Signal, TYPES } from './events.js';
import type { RepeatParts } from './parts.js';

/** Steps that each read another of many like tensors, such as batches that were loaded ahead, still repeat. */
function likenessOf({ lifetimes, leaks }: RepeatParts, id: number): unknown {
  const entry = lifetimes.find(id);
  if (!entry || entry.isOfVariable || leaks.awaitsFirstRead(entry)) return id;
  return entry.buffer.offDevice && !entry.buffer.isShared ? id : entry.tag;
}

export function signalAbout(parts: RepeatParts, type: number, tensor: Tensor, extra: unknown): Signal {
  const { cursor, handlers } = parts;
  const { id } = tensor;
  if (id > cursor.earlierBase && !isVariable(tensor)) {
    return { code: type + (id - cursor.base) * TYPES, key: extra, shape: 0, isView: false };
  }
  return { code: type + OLD, key: type === handlers.read ? likenessOf(parts, id) : id, shape: 0, isView: false };
}

/** A variable's new value goes by the birth that it came from. Its code is negative where that is not of this cycle. */
export function signalOfBirth(
  { cursor }: RepeatParts,
  tensor: Tensor,
  backend: Backend | null,
  isView: boolean,
): Signal {
  if (!isVariable(tensor)) {
    const code = (backend ? BIRTH : CLONE) + (tensor.id - cursor.base) * TYPES;
    return { code, key: tensor.dtype, shape: hashShape(tensor.shape), isView };
  }
  let value = cursor.births - 1;
  while (value >= 0 && cursor.dataIds[value] !== tensor.dataId) value--;
  return { code: ASSIGN + value * TYPES, key: tensor.id, shape: 0, isView: false };
}
