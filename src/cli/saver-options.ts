import type { InferredOptionTypes } from 'yargs';
import { InputError } from '../core/input-error.js';
import { DEFAULT_RECOMPUTE } from '../saver/save-memory.js';
import { textOption } from './command.js';

export const SAVER_OPTIONS = {
  'save-memory': { type: 'boolean', describe: 'Run with the memory saver: the same results, with a lower peak' },
  recompute: textOption('With --save-memory: the extra work that it may spend, from 0% to 100% (10%)'),
} as const;

/** The saver's share of extra work, or undefined where it is not asked for. */
export function recomputeOf(options: InferredOptionTypes<typeof SAVER_OPTIONS>): number | undefined {
  const { 'save-memory': isOn, recompute: text } = options;
  if (text === undefined) return isOn ? DEFAULT_RECOMPUTE : undefined;
  if (!isOn) throw new InputError('--recompute goes with --save-memory');
  const [, number, percent] = /^\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*$/.exec(text) ?? [];
  const share = Number(number) / (percent ? 100 : 1);
  if (share <= 1) return share;
  throw new InputError(`--recompute takes a share from 0% to 100%, such as 10%, and "${text}" is not one`);
}
