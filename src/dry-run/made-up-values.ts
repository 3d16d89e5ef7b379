import { type Operand, sizeOf } from '../tfjs/shapes/operand.js';

/** Past this, filling an array would cost the memory that a dry run is meant to save. */
const MAX_FILLED_SIZE = 2 ** 20;
const madeUp = new WeakSet<object>();

function makeUp(dtype: string, size: number): object {
  const filled = size <= MAX_FILLED_SIZE ? size : 0;
  if (dtype === 'string') return Array.from({ length: size }, () => new Uint8Array(0));
  // 0 is an index into anything.
  if (dtype === 'int32' || dtype === 'uint8') return new Int32Array(size);
  // A lone flag is mostly an alarm, such as a check for NaN. A mask that keeps everything gives the largest result.
  if (dtype === 'bool') return new Uint8Array(size).fill(size > 1 ? 1 : 0);
  // Neither a loss that is low enough to stop at, nor an accuracy that is high enough.
  return new Float32Array(dtype === 'complex64' ? 2 * size : size).fill(0.5, 0, filled);
}

/** What a program gets when it reads a tensor in a dry run. */
export function readValues(operand: Operand): object {
  if (operand.values) return operand.values;
  const values = makeUp(operand.dtype, sizeOf(operand));
  madeUp.add(values);
  return values;
}

export function areMadeUp(values: unknown): boolean {
  return madeUp.has(values as object);
}
