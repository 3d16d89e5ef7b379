// Tells a leak from a cache. docs/leaks.md gives these rules in words.
import type { Stack } from '../source-lines.js';
import type { Climb, Progress, SourceFacts } from './evidence.js';
import type { LeakCause, LeakDoubt } from './report.js';
import { originOf } from './stacks.js';

export interface RunState extends Progress {
  /** The program was stopped, crashed or is still running, so it may have had plans for what it holds. */
  isCutShort: boolean;
  ranOutOfMemory: boolean;
}

export interface Suspect {
  facts: SourceFacts;
  stack: Stack;
  cause: LeakCause;
  /** Its tensors that are alive. */
  live: number;
}

/** `leak`, the doubt that makes it a suspect, or null for a source that is clean. */
export type Judgement = 'leak' | LeakDoubt | null;

/** The occasions of growth that it takes to be a suspect, to be a leak if lost, and to be a leak if only unread. */
const TO_SUSPECT = 4;
const TO_PROVE = 5;
const TO_CONVICT = 6;
/** What it takes where the growth ended early in the run. */
const EARLY_TO_SUSPECT = 10;
const EARLY_TO_PROVE = 20;
/** With no more births and deaths than this between them, tensors were made in one go, as a copy of the weights is. */
const BURST_GAP = 8;
/** Nobody gathers these for later, so they are leaks however the run ended. */
const NEVER_GATHERED = new Set<LeakCause>([
  'variable',
  'optimizer',
  'model',
  'tfjs-recompile',
  'tfjs-shared-layer',
  'tfjs-gradient-error',
  'tfjs-saved-optimizer',
]);

interface Course {
  occasions: number;
  /** The part of the run's work during which it grew. */
  share: number;
  spansSteps: boolean;
  /** It stopped growing, and the program went on. */
  hasEnded: boolean;
  isSlowing: boolean;
  /** It grew beside the making of variables, and ended: a model was being built. */
  wasBuilding: boolean;
}

function hasPaused({ last, gapClock }: Climb, run: Progress): boolean {
  return run.clock - last.clock > 2 * gapClock + 8;
}

export function hasEnded(climb: Climb, run: Progress): boolean {
  if (!hasPaused(climb, run)) return false;
  const { first, last, gapIterations } = climb;
  const quiet = run.clock - last.clock;
  return run.iterations - last.iterations > 2 * gapIterations + 2 || quiet > (last.clock - first.clock) / 2;
}

function courseOf({ facts, live, cause }: Suspect, climb: Climb, run: Progress): Course {
  const { first, middle, last } = climb;
  const occasions = Math.min(climb.highs, live);
  const spansSteps = last.steps - first.steps >= 3;
  const slowsBy = (measure: keyof Progress): boolean =>
    (last.value - middle.value) / Math.max(1, run[measure] - middle[measure]) <
    (0.55 * (middle.value - first.value)) / Math.max(1, middle[measure] - first[measure]);
  const ended = hasEnded(climb, run);
  return {
    occasions,
    share: (last.clock - first.clock) / Math.max(1, run.clock),
    spansSteps,
    hasEnded: ended,
    // By both, since later iterations may simply do more work each.
    isSlowing: slowsBy('clock') && slowsBy('iterations'),
    wasBuilding: ended && !spansSteps && facts.variablesMade >= occasions - 1 && !NEVER_GATHERED.has(cause),
  };
}

/** The collector took tensors that can now never be disposed. The only question is whether that was a one-off. */
function judgeLost({ facts, stack }: Suspect, course: Course): Judgement {
  const { occasions, share } = course;
  if (!course.hasEnded) return 'leak';
  if (course.wasBuilding) return null;
  if (share >= (occasions < EARLY_TO_SUSPECT ? 0.5 : 0.2)) return 'leak';
  const isOneLibraryCall = originOf(stack) !== null && !course.spansSteps && facts.returns < occasions / 2;
  if (isOneLibraryCall || occasions < EARLY_TO_SUSPECT) return null;
  return occasions < EARLY_TO_PROVE ? 'ended' : 'leak';
}

function judgeInUse({ facts }: Suspect, course: Course): Judgement {
  const wasReadOnceComplete = facts.reuseRounds < 2;
  if (course.hasEnded || course.isSlowing || wasReadOnceComplete) return null;
  return course.occasions > TO_CONVICT ? 'in-use' : null;
}

function judgeUnread({ facts, cause }: Suspect, course: Course, run: RunState): Judgement {
  const { sample, traits } = facts;
  const { occasions, share } = course;
  const isNeverGathered = NEVER_GATHERED.has(cause) || (cause === 'open-scope' && traits.includes('scopes-pile-up'));
  const isKnownHeld = sample.checked >= 2 && sample.lost === 0;
  const isModelNotYetRun = (cause === 'model' || cause === 'variable') && sample.read === 0 && !course.spansSteps;
  if (isModelNotYetRun && (isKnownHeld || course.hasEnded)) return null;
  if (isModelNotYetRun && cause === 'model') return occasions < EARLY_TO_SUSPECT ? null : 'unchecked';
  if (course.hasEnded) {
    if (course.wasBuilding || occasions < EARLY_TO_SUSPECT) return null;
    if (isNeverGathered) return share >= 0.2 ? 'leak' : null;
    return isKnownHeld ? null : 'unchecked';
  }
  const isUnbroken = facts.returns === 0 && facts.freed === 0 && (facts.count?.gapClock ?? 0) <= BURST_GAP;
  const isOneBurst = isUnbroken && share < 0.05 && !course.spansSteps && !run.isCutShort;
  if (isKnownHeld && isOneBurst) return null;
  if (isOneBurst) return occasions < EARLY_TO_SUSPECT || isNeverGathered ? null : 'unchecked';
  if (occasions < (isNeverGathered ? TO_PROVE : TO_CONVICT)) return share >= 0.4 ? 'few' : null;
  if (sample.old < 0.15 * sample.size) return 'in-use';
  const wasFatal = run.ranOutOfMemory && course.spansSteps;
  return run.isCutShort && !isNeverGathered && !wasFatal ? 'cut-short' : 'leak';
}

/** Judges a source whose count of live tensors has climbed. */
export function judgeCount(suspect: Suspect, run: RunState): Judgement {
  const { count, sample, traits } = suspect.facts;
  if (!count) return null;
  const course = courseOf(suspect, count, run);
  if (course.occasions < TO_SUSPECT) return null;
  if (sample.lost >= 2 && course.occasions >= TO_PROVE) return judgeLost(suspect, course);
  // `fit` holds each epoch's figures as tensors, and disposes them when it returns.
  if (run.isCutShort && traits.includes('tfjs-scalar') && !NEVER_GATHERED.has(suspect.cause)) return null;
  const wasPreloaded = hasPaused(count, run) && suspect.facts.usesSinceRise >= 3;
  if (wasPreloaded) return null;
  if (sample.old < Math.min(2, sample.size / 4) || sample.size === 0) return null;
  const isInUse = sample.oldInUse >= Math.min(2, 0.3 * sample.old);
  return isInUse ? judgeInUse(suspect, course) : judgeUnread(suspect, course, run);
}

/** Judges a source whose tensors are replaced by ever larger ones. */
export function judgeSize({ facts: { size } }: Suspect, run: RunState): Judgement {
  if (!size || hasEnded(size, run) || size.last.value < 2 * size.first.value) return null;
  // Sizes that vary at random also reach new highs, but ever more rarely.
  const { first, middle, last } = size;
  return last.round - middle.round <= 6 * (middle.round - first.round + 1) ? 'size' : null;
}
