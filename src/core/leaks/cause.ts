import type { Stack } from '../source-lines.js';
import type { CallFacts, Trait } from './evidence.js';
import type { LeakCause } from './report.js';
import { innerFrames, makesWeights, passesThrough } from './stacks.js';

const DATA_PACKAGE = /[\\/+]tfjs-data[\\/@]/;
/** An error or a branch skips the clean-up on some passes only. So the call must have left none on one pass in twenty... */
const ROUNDS_PER_HIGH = 1.05;
/** ...and its clean-up must have run as often, and more than once. */
const LEAST_FREED = { count: 2, share: 1 / 20 };

/** Says why a call's tensors were left behind, from the most telling sign to the least. */
export function causeOf({ traits, sample, freed, count }: CallFacts, stack: Stack, live: number): LeakCause {
  const has = (trait: Trait): boolean => traits.includes(trait);
  if (has('recompiled')) return 'tfjs-recompile';
  if (has('shared-layer')) return 'tfjs-shared-layer';
  if (has('stranded')) return 'tfjs-gradient-error';
  if (passesThrough(stack, /saveIterations/)) return 'tfjs-saved-optimizer';
  if (has('kept') && passesThrough(stack, /resetStates/)) return 'tfjs-stateful-rnn';
  if (has('slot') || passesThrough(stack, /^(?:new )?\w+Optimizer$/)) return 'optimizer';
  if (makesWeights(stack)) return 'model';
  if (has('variable')) return 'variable';
  if (has('in-open-scope')) return 'open-scope';
  if (has('kept')) return 'kept';
  if (sample.readLater > sample.size / 2 && !has('async')) return 'collection';
  const sparesSomeRounds = count !== null && count.last.round - count.first.round >= ROUNDS_PER_HIGH * count.highs;
  if (sparesSomeRounds && freed >= Math.max(LEAST_FREED.count, live * LEAST_FREED.share)) return 'thrown-error';
  if (innerFrames(stack).some(({ file }) => DATA_PACKAGE.test(file))) return 'dataset-element';
  if (passesThrough(stack, /(?:^|\.)(?:backpropagateGradients|gradients)$/)) return 'gradients';
  if (has('chained')) return 'chain-intermediates';
  if (sample.checked >= 2 && sample.lost === 0) return 'collection';
  if (has('async')) return 'async-code';
  return has('op-input') ? 'chain-intermediates' : 'dropped-result';
}
