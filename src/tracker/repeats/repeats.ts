import { Follower } from './follower.js';
import type { Mode } from './mode.js';
import type { RepeatParts } from './parts.js';
import { type Pattern, patternOf } from './pattern.js';
import { Rehearsal } from './rehearsal.js';

/** The first two steps make the optimizer's slots and set the peak. */
const FIRST_REHEARSED_STEP = 3;
/** A cycle with this many events for each tick of the ledger's clock in the last cycles is like none of them. */
const EVENTS_PER_TICK = 16;
const MOST_EVENTS = 400_000;
/** Where this many cycles in a row bring no repeat, it rests between rehearsals, for ever longer. */
const PATIENCE = 6;
const LONGEST_REST = 127;

/**
 * Lets a step that repeats the last be checked against it, which costs far less than tracking it.
 * A cycle is the events after one in which a step ended, up to and including the next such event. One is rehearsed:
 * tracked in full, and noted. If it leaves things as it found them, it is the pattern that later ones are to follow.
 */
export class Repeats {
  /** The steps that were only checked, up to the last time that the ledger caught up. */
  followedSteps = 0;
  readonly #parts: RepeatParts;
  readonly #mode: Mode;
  /** How this cycle began. `setting` is the event in which the last step ended, what was open, and that step's peak. */
  #start: { steps: number; clock: number; setting: unknown[] } = { steps: 0, clock: 0, setting: [] };
  #lastTicks = Infinity;
  #mostEvents = 0;
  #misses = 0;
  #restLeft = 0;
  #seenWhenIdle = '';

  constructor(parts: RepeatParts, mode: Mode) {
    this.#parts = parts;
    this.#mode = mode;
  }

  /** Called after an event that ended a step, and now and then in a rehearsal. `stepsBefore` is the count before it. */
  tracked(stepsBefore: number, type: number, key: unknown): void {
    const { state, recorder, host, engine, handlers } = this.#parts;
    if (state.steps === stepsBefore) {
      if ((this.#mode.rehearsal?.events.length ?? 0) > this.#mostEvents) this.#mode.catchUp();
    } else if (host.followsRepeats) {
      this.#turn([type, key, engine.state.scopeStack.length, handlers.openCalls, recorder.stepPeakExpected]);
    }
  }

  /** For a timer. Says whether a pattern is being rehearsed or followed, with some event since the last call. */
  isBusy(): boolean {
    const { state, cursor, ledger } = this.#parts;
    const before = this.#seenWhenIdle;
    this.#seenWhenIdle = `${state.steps} ${cursor.at} ${ledger.clock}`;
    if (this.#seenWhenIdle !== before) return this.#mode.follower !== null || this.#mode.rehearsal !== null;
    // A pattern names layers and optimizers, which the program may since have dropped.
    this.#mode.catchUp();
    this.#start.setting = [];
    return false;
  }

  /** Ends one cycle, and decides how to take the next. */
  #turn(setting: unknown[]): void {
    const { state, ledger, lifetimes, cursor, buffers } = this.#parts;
    const { rehearsal } = this.#mode;
    const start = this.#start;
    const isWhole = state.steps === start.steps + 1 && setting.every((part, at) => part === start.setting[at]);
    const pattern = isWhole && rehearsal && patternOf(rehearsal, this.#parts);
    const { dataIds } = cursor;
    const ticks = ledger.clock - start.clock;
    this.#mostEvents = Math.min(MOST_EVENTS, EVENTS_PER_TICK * (Math.min(ticks, this.#lastTicks) + 4));
    this.#lastTicks = ticks;
    this.#start = { steps: state.steps, clock: ledger.clock, setting };
    this.#mode.rehearsal = null;
    cursor.beginCycle(lifetimes.latestId, []);
    if (pattern) {
      rehearsal.inferSurvivors();
      rehearsal.restoreSignatures();
      this.#follow(pattern, dataIds);
      return;
    }
    const mayRehearse = state.steps + 1 >= FIRST_REHEARSED_STEP && ticks < MOST_EVENTS && buffers.arePredictable;
    if (mayRehearse && !this.#rests()) this.#mode.rehearsal = new Rehearsal(this.#parts, start.clock);
  }

  #follow(pattern: Pattern, dataIds: (object | null)[]): void {
    const { state, ledger, leaks } = this.#parts;
    for (const { entry } of pattern.survivors) leaks.leaveSample(entry);
    const follower = new Follower(this.#parts, pattern, dataIds);
    this.#mode.follow(follower, () => {
      this.followedSteps += follower.cycles;
      if (follower.cycles > 0) this.#misses = 0;
      this.#start.steps = state.steps;
      this.#start.clock = ledger.clock;
    });
  }

  #rests(): boolean {
    if (this.#restLeft > 0) {
      this.#restLeft--;
      return true;
    }
    // Rests of many lengths keep it from always waking on the same step of a program's own period.
    const excess = ++this.#misses - PATIENCE;
    if (excess > 0) this.#restLeft = Math.min(excess * excess, LONGEST_REST - (excess % 5));
    return false;
  }
}
