// Turns the tracker's raw evidence about one call into the signs that the rules in rules.ts speak of.
import type { Stack } from '../source-lines.js';
import type { CallFacts, Climb, Progress } from './evidence.js';
import type { LeakCause } from './report.js';
import { originOf } from './stacks.js';

export interface RunState extends Progress {
  /** The program was stopped, crashed or is still running, so it may have had plans for what it holds. */
  isCutShort: boolean;
  ranOutOfMemory: boolean;
}

/** A call whose tensors have grown in number or in size. */
export interface GrowingCall {
  facts: CallFacts;
  stack: Stack;
  cause: LeakCause;
  /** How many of its tensors are alive. */
  live: number;
  /** The loop's first pass left some too, under a stack of its own. */
  hasFirstPass?: boolean;
}

/** What is known of a call whose count of live tensors has climbed. */
export interface CountSigns extends GrowingCall {
  run: RunState;
  /** The separate occasions on which the count grew. */
  occasions: number;
  /** The part of the run's work during which it grew, from 0 to 1. */
  share: number;
  /** It grew in training or prediction steps, and not only in set-up. */
  spansSteps: boolean;
  /** The count has not risen for longer than is usual for it. */
  hasPaused: boolean;
  /** It has paused for so long that the program has plainly moved on. */
  hasEnded: boolean;
  isSlowing: boolean;
  /** It grew beside the making of variables, and ended: a model was being built. */
  wasBuilding: boolean;
  /** The garbage collector took some of the tensors undisposed, so nothing can ever dispose them. */
  isLost: boolean;
  /** The garbage collector had the chance to take some, and the program still refers to them all. */
  isKnownHeld: boolean;
  /** Old tensors are still being read. */
  isInUse: boolean;
  /** They are of a sort that no program gathers on purpose, such as optimizers. */
  isNeverGathered: boolean;
  /** The tensors were made in one go, in a small part of a run that finished, as a copy of the weights is. */
  isOneBurst: boolean;
  /** They are the weights of a model that nothing has run yet. */
  isModelNotYetRun: boolean;
  /** A dependency made them, mostly without returning to the user's code in between. */
  isOneLibraryCall: boolean;
}

/** The causes whose tensors no program gathers for later use. */
export const NEVER_GATHERED: ReadonlySet<LeakCause> = new Set([
  'variable',
  'optimizer',
  'model',
  'saved-model',
  'tfjs-graph-error',
  'tfjs-prefetch',
  'tfjs-recompile',
  'tfjs-shared-layer',
  'tfjs-gradient-error',
  'tfjs-saved-optimizer',
] as const);

/** The first two steps make an optimizer's state and warm caches up, so growth counts as a step's from the third. */
const LEAST_STEPS = 3;
/** One sampled tensor may be an exception, such as the latest result. Two make a pattern. */
const LEAST_SAMPLED = 2;
/** In a small sample of old tensors, one that is read may be this share of them, which is enough. */
const IN_USE_SHARE = 0.3;
/** A wait is unusual at twice the longest so far. The slack keeps a tight loop's tiny waits from making any wait long. */
const PAUSE = { factor: 2, slackTicks: 8, slackIterations: 2 };
/** A leak keeps its rate, and a cache's rate falls as it fills. Somewhat over half leaves room for a leak that is uneven. */
const SLOWING_RATE = 0.55;
/** A loop that only makes tensors has at most a few births and deaths between two of them, and is a sliver of the run. */
const BURST = { ticks: 8, share: 0.05 };
/** Fewer losses than this may each be a one-off of set-up, so the other rules judge them. */
const LEAST_LOSSES = 5;

function hasPaused({ last, gapClock }: Climb, run: Progress): boolean {
  return run.clock - last.clock > PAUSE.factor * gapClock + PAUSE.slackTicks;
}

/** A paused climb has ended once it has missed some iterations, or has been quiet for half as long as it lasted. */
export function hasEnded(climb: Climb, run: Progress): boolean {
  if (!hasPaused(climb, run)) return false;
  const { first, last, gapIterations } = climb;
  const missedIterations = run.iterations - last.iterations > PAUSE.factor * gapIterations + PAUSE.slackIterations;
  return missedIterations || run.clock - last.clock > (last.clock - first.clock) / 2;
}

function slowsBy(measure: keyof Progress, { first, middle, last }: Climb, run: Progress): boolean {
  const lateRate = (last.value - middle.value) / Math.max(1, run[measure] - middle[measure]);
  return lateRate < (SLOWING_RATE * (middle.value - first.value)) / Math.max(1, middle[measure] - first[measure]);
}

export function countSigns(call: GrowingCall, climb: Climb, run: RunState): CountSigns {
  const { facts, cause, stack, live } = call;
  const { sample, traits } = facts;
  const occasions = Math.min(climb.highs, live) + (call.hasFirstPass ? 1 : 0);
  const share = (climb.last.clock - climb.first.clock) / Math.max(1, run.clock);
  const spansSteps = climb.last.steps - climb.first.steps >= LEAST_STEPS;
  const ended = hasEnded(climb, run);
  const isUnbroken = facts.returns === 0 && facts.freed === 0 && climb.gapClock <= BURST.ticks;
  return {
    ...call,
    run,
    occasions,
    share,
    spansSteps,
    hasPaused: hasPaused(climb, run),
    hasEnded: ended,
    // The rate must fall by both measures, since later iterations may simply do more work each.
    isSlowing: slowsBy('clock', climb, run) && slowsBy('iterations', climb, run),
    wasBuilding: ended && !spansSteps && facts.variablesMade >= occasions - 1 && !NEVER_GATHERED.has(cause),
    isLost: sample.lost >= LEAST_SAMPLED && occasions >= LEAST_LOSSES,
    isKnownHeld: sample.checked >= LEAST_SAMPLED && sample.lost === 0,
    isInUse: sample.oldInUse >= Math.min(LEAST_SAMPLED, IN_USE_SHARE * sample.old),
    isNeverGathered: NEVER_GATHERED.has(cause) || (cause === 'open-scope' && traits.includes('scopes-pile-up')),
    isOneBurst: isUnbroken && share < BURST.share && !spansSteps && !run.isCutShort,
    isModelNotYetRun: (cause === 'model' || cause === 'variable') && sample.read === 0 && !spansSteps,
    isOneLibraryCall: originOf(stack) !== null && !spansSteps && facts.returns < occasions / 2,
  };
}
