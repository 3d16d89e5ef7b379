import { InputError } from '../input-error.js';
import { parseSize } from '../units.js';
import type { BeforeAfter, Comparison } from './diff.js';

export type MaxGrowth = { percent: number } | { bytes: number };

/** Reads `5%` or `10MiB`. */
export function parseMaxGrowth(text: string): MaxGrowth {
  const percent = /^(\d+(?:\.\d+)?|\.\d+) ?%$/.exec(text.trim());
  if (percent) return { percent: Number(percent[1]) };
  try {
    return { bytes: parseSize(text) };
  } catch {
    throw new InputError(`--max-growth takes a share or a size, like 5% or 10MiB, not "${text}"`);
  }
}

export function checkBudget({ before, after }: BeforeAfter, maxGrowth: MaxGrowth): Comparison['budget'] {
  const allowedBytes = 'bytes' in maxGrowth ? maxGrowth.bytes : Math.floor((before * maxGrowth.percent) / 100);
  return { allowedBytes, broken: after - before > allowedBytes };
}
