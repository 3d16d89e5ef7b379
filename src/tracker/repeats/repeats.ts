import type { Tracker } from '../tracker.js';
import { Follower } from './follower.js';
import { patternOf } from './pattern.js';
import { Rehearsal } from './rehearsal.js';
import { Replay } from './replay.js';

/** The first two steps make the optimizer's slots and set the peak. */
const FIRST_REHEARSED_STEP = 3;
/** A cycle that runs on for this many events to each tick of the last ones is like none of them. */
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
  rehearsal: Rehearsal | null = null;
  /** Set while events are only checked, and the ledger is behind. */
  follower: Follower | null = null;
  /** Set while the ledger catches up. */
  replay: Replay | null = null;
  /** The steps that were only checked, up to the last time that the ledger caught up. */
  followedSteps = 0;
  readonly #tracker: Tracker;
  /** How this cycle began. `setting` is the event in which the last step ended, what was open, and that step's peak. */
  #start: { steps: number; clock: number; setting: unknown[] } = { steps: 0, clock: 0, setting: [] };
  #lastTicks = Infinity;
  #mostEvents = 0;
  #misses = 0;
  #restLeft = 0;
  #seenWhenIdle = '';

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  /** Called after an event that ended a step, and now and then in a rehearsal. `stepsBefore` is the count before it. */
  tracked(stepsBefore: number, kind: number, key: unknown): void {
    const { recorder, host, engine, feed } = this.#tracker;
    if (recorder.steps === stepsBefore) {
      if (this.rehearsal && this.rehearsal.events.length > this.#mostEvents) this.#abandon();
    } else if (host.followsRepeats) {
      this.#turn([kind, key, engine.state.scopeStack.length, feed.openCalls, recorder.stepPeakExpected]);
    }
  }

  /** The cycle under way does something that a pattern cannot stand for. Brings the ledger up to date. */
  interrupt(): void {
    if (this.follower) this.#catchUp(this.follower);
    if (this.rehearsal) this.#abandon();
  }

  /** For a timer. Says whether a pattern is being rehearsed or followed, with some event since the last call. */
  isBusy(): boolean {
    const { recorder, cursor, ledger } = this.#tracker;
    const before = this.#seenWhenIdle;
    this.#seenWhenIdle = `${recorder.steps} ${cursor.at} ${ledger.clock}`;
    if (this.#seenWhenIdle !== before) return this.follower !== null || this.rehearsal !== null;
    // A pattern names layers and optimizers, which the program may since have dropped.
    this.interrupt();
    this.#start.setting = [];
    return false;
  }

  #abandon(): void {
    this.rehearsal = null;
    this.#tracker.cursor.forgetBirths();
  }

  #catchUp(follower: Follower): void {
    const { recorder, ledger, cursor } = this.#tracker;
    const passed = cursor.at;
    cursor.halt();
    this.follower = null;
    this.followedSteps += follower.cycles;
    if (follower.cycles > 0) this.#misses = 0;
    this.#start.steps = recorder.steps;
    this.#start.clock = ledger.clock;
    this.replay = new Replay(this.#tracker, follower);
    this.replay.run(passed);
    this.replay = null;
    this.#abandon();
  }

  #turn(setting: unknown[]): void {
    const { recorder, ledger, feed, cursor, buffers, leaks } = this.#tracker;
    const { rehearsal } = this;
    const start = this.#start;
    const isWhole = recorder.steps === start.steps + 1 && setting.every((part, at) => part === start.setting[at]);
    const pattern = isWhole && rehearsal && patternOf(rehearsal, this.#tracker);
    const { dataIds } = cursor;
    const ticks = ledger.clock - start.clock;
    this.#mostEvents = Math.min(MOST_EVENTS, EVENTS_PER_TICK * (Math.min(ticks, this.#lastTicks) + 4));
    this.#lastTicks = ticks;
    this.#start = { steps: recorder.steps, clock: ledger.clock, setting };
    this.rehearsal = null;
    cursor.beginCycle(feed.latestId, []);
    if (pattern) {
      rehearsal.inferSurvivors();
      rehearsal.restoreSignatures();
      for (const { entry } of pattern.survivors) leaks.leaveSample(entry);
      this.follower = new Follower(this.#tracker, pattern, dataIds);
      cursor.follow(pattern.events, pattern.backend);
      return;
    }
    const mayRehearse = recorder.steps + 1 >= FIRST_REHEARSED_STEP && ticks < MOST_EVENTS && buffers.arePredictable;
    if (mayRehearse && !this.#rests()) this.rehearsal = new Rehearsal(this.#tracker, start.clock);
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
