// The rules that tell a leak from a cache. In each list, the first rule that applies decides.
// docs/leaks.md gives them in words, and test/core/leaks/rules.test.js holds a case for each.
import { BACKLOG_SHARE, type Climb } from './evidence.js';
import type { LeakDoubt } from './report.js';
import { type CountSigns, NEVER_GATHERED } from './signs.js';

/** A doubt makes the call a suspect, and says what keeps it from being called a leak. */
export type Judgement = 'leak' | 'clean' | LeakDoubt;

export interface Rule<Signs> {
  name: string;
  judgement: Judgement;
  applies(signs: Signs): boolean;
}

/** Set-up often repeats a call a handful of times: once for each layer, input or fold. Ten is more than a handful. */
const SET_UP_OCCASIONS = 10;
/** Growth that lasted a fifth of the run was a phase of the work, and would last longer with more data. */
const PHASE_SHARE = 0.2;

/** The tensors can never be disposed. The only question is whether losing them was a one-off. */
const LOST_RULES: Rule<CountSigns>[] = [
  { name: 'lost and still growing', judgement: 'leak', applies: (s) => s.isLost && !s.hasEnded },
  // A model is built once, so what its initializers drop has a bound.
  { name: 'lost while a model was built', judgement: 'clean', applies: (s) => s.isLost && s.wasBuilding },
  {
    // A handful of losses is as likely to be set-up, unless it took half of the run.
    name: 'lost through a phase of the run',
    judgement: 'leak',
    applies: (s) => s.isLost && s.share >= (s.occasions < SET_UP_OCCASIONS ? 0.5 : PHASE_SHARE),
  },
  // A library that loads a model may drop a tensor for each weight, and the user called it only once.
  { name: 'lost in one call of a library', judgement: 'clean', applies: (s) => s.isLost && s.isOneLibraryCall },
  { name: 'lost during set-up', judgement: 'clean', applies: (s) => s.isLost && s.occasions < SET_UP_OCCASIONS },
  {
    // Up to twice a handful may be a long set-up. More than that is a loop over data, however early it ended.
    name: 'lost in a short loop',
    judgement: 'ended',
    applies: (s) => s.isLost && s.occasions < 2 * SET_UP_OCCASIONS,
  },
  { name: 'lost in a long loop', judgement: 'leak', applies: (s) => s.isLost },
];

/** The tensors are still referred to, and are read, or may yet be. */
const IN_USE_RULES: Rule<CountSigns>[] = [
  {
    // `fit` holds each epoch's figures as tensors, and disposes them when it returns.
    name: 'the figures of an unfinished fit',
    judgement: 'clean',
    applies: (s) => s.run.isCutShort && s.facts.traits.includes('tfjs-scalar') && !NEVER_GATHERED.has(s.cause),
  },
  {
    // One or two late reads may be a check of the result. Three show that the program works from these tensors.
    name: 'loaded and then used',
    judgement: 'clean',
    applies: (s) => s.hasPaused && s.facts.usesSinceRise >= 3,
  },
  {
    // A leak leaves old tensors. Two of them, or a quarter of a tiny sample, are the least that can show it.
    name: 'no old tensors',
    judgement: 'clean',
    applies: ({ facts: { sample } }) => sample.size === 0 || sample.old < Math.min(2, sample.size / 4),
  },
  { name: 'a cache that levels off', judgement: 'clean', applies: (s) => s.isInUse && (s.hasEnded || s.isSlowing) },
  // Reads in a single round are those of a final `concat` or `stack`.
  { name: 'gathered and then read', judgement: 'clean', applies: (s) => s.isInUse && s.facts.reuseRounds < 2 },
  // Tensors in use need more evidence against them than unread ones, which take six occasions.
  { name: 'a few that are in use', judgement: 'clean', applies: (s) => s.isInUse && s.occasions < 7 },
  // A replay buffer that is not full yet looks just like a history that has no bound.
  { name: 'in use and still growing', judgement: 'in-use', applies: (s) => s.isInUse },
];

/** Five occasions are the fewest that tell growth from warm-up. Tensors that may be gathered on purpose need one more. */
function isFew({ occasions, isNeverGathered }: CountSigns): boolean {
  return occasions < (isNeverGathered ? 5 : 6);
}

/** The old tensors are never read again. */
const UNREAD_RULES: Rule<CountSigns>[] = [
  {
    // A model has a weight or two for each layer, which all come from the one line that built it.
    name: 'the weights of one model',
    judgement: 'clean',
    applies: (s) =>
      s.isModelNotYetRun && (s.isKnownHeld || s.hasEnded || (s.cause === 'model' && s.occasions < SET_UP_OCCASIONS)),
  },
  // Without a garbage collection, one deep model cannot be told from many that were dropped.
  {
    name: 'weights that may be dropped',
    judgement: 'unchecked',
    applies: (s) => s.isModelNotYetRun && s.cause === 'model',
  },
  {
    name: 'left by set-up',
    judgement: 'clean',
    applies: (s) => s.hasEnded && (s.wasBuilding || s.occasions < SET_UP_OCCASIONS),
  },
  {
    name: 'models piled up through a phase',
    judgement: 'leak',
    applies: (s) => s.hasEnded && s.isNeverGathered && s.share >= PHASE_SHARE,
  },
  {
    name: 'a store that was filled',
    judgement: 'clean',
    applies: (s) => s.hasEnded && (s.isNeverGathered || s.isKnownHeld),
  },
  { name: 'a store that may be lost', judgement: 'unchecked', applies: (s) => s.hasEnded },
  {
    name: 'made in one go',
    judgement: 'clean',
    applies: (s) => s.isOneBurst && (s.isKnownHeld || s.isNeverGathered || s.occasions < SET_UP_OCCASIONS),
  },
  { name: 'made in one go, and maybe lost', judgement: 'unchecked', applies: (s) => s.isOneBurst },
  // So few occasions matter only where they are spread over much of the run, as one for each epoch is.
  { name: 'a few, all through the run', judgement: 'few', applies: (s) => isFew(s) && s.share >= 0.4 },
  { name: 'a few, close together', judgement: 'clean', applies: isFew },
  {
    // In a leak about half of the tensors date from the first half. Far fewer means that old ones are being disposed.
    name: 'old tensors are replaced',
    judgement: 'in-use',
    applies: ({ facts: { sample } }) => sample.old < 0.15 * sample.size,
  },
  {
    // The program might have used them had it gone on, unless growing step by step is what ran it out of memory.
    name: 'held when the run was cut short',
    judgement: 'cut-short',
    applies: (s) => s.run.isCutShort && !s.isNeverGathered && !(s.run.ranOutOfMemory && s.spansSteps),
  },
  { name: 'never read again', judgement: 'leak', applies: () => true },
];

/** For a call whose count of live tensors has climbed. */
export const COUNT_RULES: readonly Rule<CountSigns>[] = [
  {
    // A second optimizer may be for another stage of the training. A third from the same call is a loop.
    name: 'abandoned and made anew',
    judgement: 'leak',
    applies: (s) => s.facts.traits.includes('abandoned') && s.occasions >= 3,
  },
  // A warm-up, a first pass and a last one can each leave a tensor with no loop behind them.
  { name: 'too few to judge', judgement: 'clean', applies: (s) => s.occasions < 4 },
  ...LOST_RULES,
  ...IN_USE_RULES,
  ...UNREAD_RULES,
];

/** For a call of which many tensors waited for a finalizer at once. It is given their share of all that it made. */
export const BACKLOG_RULES: readonly Rule<number>[] = [
  { name: 'a backlog that is seldom cleared', judgement: 'leak', applies: (share) => share >= BACKLOG_SHARE },
  { name: 'a large backlog', judgement: 'backlog', applies: () => true },
];

/** For a call whose tensors are replaced by larger ones. It is asked where the count is clean. */
export const SIZE_RULES: readonly Rule<Climb & { hasEnded: boolean }>[] = [
  // Batches of unequal length differ by less than this, and a history that is appended to soon doubles.
  {
    name: 'a size that levels off',
    judgement: 'clean',
    applies: (s) => s.hasEnded || s.last.value < 2 * s.first.value,
  },
  {
    // Random sizes reach new highs ever more rarely. In steady growth the highs after `middle` take at most three times
    // as many rounds as those before it, and twice that allows for uneven growth.
    name: 'sizes that vary at random',
    judgement: 'clean',
    applies: ({ first, middle, last }) => last.round - middle.round > 6 * (middle.round - first.round + 1),
  },
  { name: 'a size that keeps growing', judgement: 'size', applies: () => true },
];
