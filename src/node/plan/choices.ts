// Checks the choices that the command line and the API share.
import { InputError } from '../../core/input-error.js';
import { poolOfCard } from '../../core/plan/card.js';
import { OPTIMIZERS, type OptimizerName, type Target, type TraceOrder, type WhatIfs } from '../../core/plan/plan.js';
import { parseSize } from '../../core/units.js';
import { DEFAULT_RECOMPUTE } from '../../saver/save-memory.js';

export function countOf(value: unknown, what: string): number {
  const count = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value;
  if (typeof count === 'number' && Number.isInteger(count) && count >= 1 && count < 2 ** 31) return count;
  throw new InputError(`${what} takes whole numbers from 1, and "${value}" is not one`);
}

export function countsOf(values: readonly unknown[], what: string): number[] {
  if (values.length === 0) throw new InputError(`${what} lists no number`);
  return [...new Set(values.map((value) => countOf(value, what)))];
}

export function targetOf({ memory, card }: { memory?: string | number; card?: string | number }): Target {
  if (memory !== undefined && card !== undefined) throw new InputError("give the pool's memory or the card, not both");
  if (card !== undefined) {
    const cardBytes = parseSize(String(card));
    return { memoryBytes: poolOfCard(cardBytes), cardBytes };
  }
  const memoryBytes = memory === undefined ? null : parseSize(String(memory));
  if (memoryBytes === 0) throw new InputError('the memory must be more than 0');
  return { memoryBytes, cardBytes: null };
}

export function whatIfsOf(whatIfs: WhatIfs, { withSaver }: TraceOrder): WhatIfs {
  return withSaver ? { ...whatIfs, recompute: DEFAULT_RECOMPUTE } : whatIfs;
}

export function optimizerNamed(name: string): OptimizerName {
  const known = OPTIMIZERS.find((candidate) => candidate === name.toLowerCase());
  if (!known) throw new InputError(`there is no optimizer "${name}". There are: ${OPTIMIZERS.join(', ')}`);
  return known;
}
