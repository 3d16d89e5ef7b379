import type { Stack } from '../source-lines.js';
import type { CallFacts, Trait } from './evidence.js';
import type { LeakCause } from './report.js';
import { innerFrames, makesWeights, passesThrough, returnsPromise, runsGraphAsync, runsInDataset } from './stacks.js';

/** An error or a branch skips the clean-up on some passes only. So the call must have left none on one pass in twenty... */
const ROUNDS_PER_HIGH = 1.05;
/** ...and its clean-up must have run as often, and more than once. */
const LEAST_FREED = { count: 2, share: 1 / 20 };

/** A batch of two has every other tensor read one round late, so it takes more than half to show a value that is carried. */
const CARRIED_SHARE = 0.75;
/** One tensor that is held for long may be an exception, such as the best so far. */
const LEAST_STORED = 2;

/** The causes that lie in what the tensors are, or in what TF.js did with them. */
function causeByKind({ traits }: CallFacts, stack: Stack): LeakCause | null {
  const has = (trait: Trait): boolean => traits.includes(trait);
  if (has('saved-model')) return 'saved-model';
  if (has('recompiled')) return 'tfjs-recompile';
  if (has('shared-layer')) return 'tfjs-shared-layer';
  if (has('stranded')) return runsGraphAsync(stack) ? 'tfjs-graph-error' : 'tfjs-gradient-error';
  if (passesThrough(stack, /saveIterations/)) return 'tfjs-saved-optimizer';
  // A normal run may know only the stack of the model's call. Of TF.js's own layers, only a stateful one keeps tensors.
  const isOfOwnLayer = has('kept-by-layer') && passesThrough(stack, /^execute$/);
  if (isOfOwnLayer || (has('kept') && passesThrough(stack, /resetStates/))) return 'tfjs-stateful-rnn';
  if (has('slot') || passesThrough(stack, /^(?:new )?\w+Optimizer$/)) return 'optimizer';
  if (makesWeights(stack)) return 'model';
  if (has('variable')) return 'variable';
  if (has('in-open-scope')) return 'open-scope';
  if (has('finalized')) return 'finalizer';
  return has('kept') ? 'kept' : null;
}

/** The causes that lie in what the program did with them. */
function causeByUse({ traits, sample, freed, count }: CallFacts, stack: Stack, live: number): LeakCause {
  const has = (trait: Trait): boolean => traits.includes(trait);
  const isMost = (tensors: number): boolean => tensors > sample.size / 2;
  // Older captures do not say what was taken.
  const { taken = sample.size, carried = 0, leftOut = 0, passedOver = 0, reread = 0, lostLate = 0 } = sample;
  const isUntaken = isMost(sample.size - taken);
  const isHeld = sample.checked >= 2 && sample.lost === 0;
  const areGradients = passesThrough(stack, /(?:^|\.)(?:backpropagateGradients|gradients)$/);
  const spansAwait = has('awaited') || returnsPromise(stack);

  // The latest one has yet to be carried.
  if (carried > 0 && carried + 1 >= CARRIED_SHARE * taken && !isUntaken && !isHeld && freed < live) return 'replaced';
  if (isUntaken && freed > 0 && !isHeld && (has('dataset') || runsInDataset(stack))) return 'tfjs-prefetch';
  if (!areGradients && !isHeld && (isMost(leftOut) || (isUntaken && runsGraphAsync(stack)))) return 'unused-output';
  if (!areGradients && !isHeld && isMost(passedOver)) return 'partial-clean-up';
  // Requests that overlap also hold their tensors for some rounds, but each op reads them once.
  const isInFlight = has('async') || spansAwait;
  const stored = isInFlight ? reread : Math.max(sample.readLater, lostLate);
  if (stored >= LEAST_STORED || (isMost(sample.readLater) && !has('async'))) return 'collection';
  const sparesSomeRounds = count !== null && count.last.round - count.first.round >= ROUNDS_PER_HIGH * count.highs;
  if (sparesSomeRounds && freed >= Math.max(LEAST_FREED.count, live * LEAST_FREED.share)) return 'thrown-error';
  if (runsInDataset(innerFrames(stack))) return 'dataset-element';
  if (areGradients) return 'gradients';
  if (has('chained') && !spansAwait) return 'chain-intermediates';
  if (isHeld) return 'collection';
  if (isInFlight) return 'async-code';
  return has('op-input') ? 'chain-intermediates' : 'dropped-result';
}

/** Says why a call's tensors were left behind, from the most telling sign to the least. */
export function causeOf(facts: CallFacts, stack: Stack, live: number): LeakCause {
  return causeByKind(facts, stack) ?? causeByUse(facts, stack, live);
}
