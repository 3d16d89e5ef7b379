import type { Progress, Sample, Trait } from '../../core/leaks/evidence.js';
import type { IsCollected } from '../host.js';
import type { Entry, TensorBuffer } from '../ledger/entries.js';
import type { Call, KnownStack } from '../stacks/stack-table.js';
import { HighWaterMarks } from './high-water-marks.js';

/** Fewer new highs than these say nothing. */
const LEAST_COUNT_HIGHS = 4;
const LEAST_SIZE_HIGHS = 8;
/** The losses that show a leak even where the count stays under an earlier high. */
const LEAST_LOSSES_UNDER_A_HIGH = 5;
const MOST_USES = 8;
const LARGEST_BATCH = 32;

/** One of the few tensors of a call whose reads and whose collection are watched. */
export class SampledTensor {
  readonly call: WatchedCall;
  readonly born: number;
  readonly buffer: TensorBuffer;
  /** Its call's round when it outlived every `tidy`, or 0 until then. */
  round = 0;
  /** The rounds from its own to its latest read, or -1 if it has had none. */
  lag = -1;
  /** The scope that was open around it, or -1. */
  scopeId = -1;
  /** Of the tensor, or of the layer that owns it. Null once that is gone. */
  isCollected: IsCollected | null = null;
  isChecked = false;
  /** Its call's round when it was found to have been collected. */
  lostAt = Infinity;
  /** A full collection found it still referred to, two rounds or more after its own. */
  wasHeld = false;
  /** When it was made: the step under way, and the turn of the event loop. */
  step: number | null = null;
  turn = 0;
  /** The program read it after it was handed over, and did so on the next pass of its loop. */
  isTaken = false;
  isCarried = false;
  /** The op that first read it, and whether that read it again rounds later, as it would from a store. */
  reader: Call | undefined;
  isReread = false;
  /** The tensors that were handed over along with it, and those that its call made in a row with it. */
  siblings: readonly Entry[] = [];
  batch: readonly Entry[] = [];

  constructor(call: WatchedCall, { born, buffer }: Pick<Entry, 'born' | 'buffer'>) {
    this.call = call;
    this.born = born;
    this.buffer = buffer;
  }

  /** It was handed over along with others, and the program disposed some of those. */
  get isLeftOut(): boolean {
    const { call } = this;
    const isTelling = ({ origin }: Entry): boolean =>
      origin.stack.call === call.stack.call || (!this.isTaken && call.freed === 0);
    return this.siblings.some((sibling) => sibling.died !== 0 && isTelling(sibling));
  }

  /** The clean-up ran on others of its batch. A single later one may be no more than the next pass. */
  get isPassedOver(): boolean {
    const freed = this.batch.filter(({ died }) => died !== 0);
    return freed.length > 1 || freed.some(({ born }) => born < this.born);
  }
}

/** `stacks/` knows only a part of this type. */
export function watchedOf(call: Call): WatchedCall | null {
  return call.watched as WatchedCall | null;
}

/** One call, reached one way, whose tensors outlive every `tidy`. */
export class WatchedCall {
  readonly stack: KnownStack;
  readonly traits = new Set<Trait>();
  readonly sampled = new Set<SampledTensor>();
  /** The new highs of its live tensors' count, and of its largest tensor's size. */
  readonly count = new HighWaterMarks();
  readonly size = new HighWaterMarks();
  /** The line to mend, where that is another than its own. */
  causeStack: KnownStack | null = null;
  live = 0;
  freed = 0;
  /** A round is a piece of the program's work in which this call left a tensor alive. */
  rounds = 0;
  /** The highest count before it last fell to none. */
  earlierHigh = 0;
  /** The new highs that came after the program had run other lines, as a loop's do. */
  returns = 0;
  /** The variables that the program had made by its first high, and by its latest. */
  variablesAtFirst = 0;
  variablesAtLast = 0;
  /** The rounds in which one of its old tensors was read. */
  reuseRounds = 0;
  /** Reads of its older tensors since its count last rose, up to a few. */
  usesSinceRise = 0;
  /** The rounds since it last had no live tensor, as of the latest collection. */
  roundsAtCollection = 0;
  /** Its round when an optimizer that it made was first seen to be dropped, or to outlive its model. */
  abandonedAt = Infinity;
  /** The round under way: which settling it belongs to, and its largest tensor. */
  settling = -1;
  largestBytes = 0;
  #firstRound = 0;
  /** The tensors that it has made in a row, with none of its own disposed in between. */
  #batch: Entry[] = [];
  #freedAtBatch = 0;
  #lastReuseRound = -1;
  #lineChangesAtLast = 0;
  /** One tensor in this many is sampled. */
  #stride = 1;
  #random = 1;

  constructor(stack: KnownStack) {
    this.stack = stack;
  }

  /** The rounds since it last had no live tensor. */
  get age(): number {
    return this.rounds - this.#firstRound;
  }

  get isClimbing(): boolean {
    return !this.count.isLevel(this.rounds);
  }

  /** It went on making more after some had been abandoned. */
  get isAbandoning(): boolean {
    return this.abandonedAt < (this.count.climb?.last.round ?? 0);
  }

  /** Whether its count has outgrown all that it ever cleared. */
  get isGrowing(): boolean {
    return this.count.highs >= LEAST_COUNT_HIGHS && this.#isOutgrowing;
  }

  /** A loop's first pass may have a stack of its own, and so one high may be missing here. */
  get mayBeGrowing(): boolean {
    return (this.count.highs >= LEAST_COUNT_HIGHS - 1 || this.isAbandoning) && this.#isOutgrowing;
  }

  get #isOutgrowing(): boolean {
    return this.isClimbing && this.live > 3 * this.earlierHigh;
  }

  get isSwelling(): boolean {
    return this.live > 0 && this.size.highs >= LEAST_SIZE_HIGHS && !this.size.isLevel(this.rounds);
  }

  isLosing({ lost }: Sample): boolean {
    return lost >= (this.isClimbing ? 2 : LEAST_LOSSES_UNDER_A_HIGH);
  }

  /** Picks at random, so that the sample is fair to a leak of any period. */
  picks(capacity: number): boolean {
    if (this.#stride > 1 && this.sampled.size < capacity / 4) this.#stride /= 2;
    return this.#stride === 1 || this.#draw() % this.#stride === 0;
  }

  admit(sampled: SampledTensor, capacity: number): void {
    sampled.round = this.rounds;
    this.sampled.add(sampled);
    if (this.sampled.size <= capacity) return;
    this.#stride *= 2;
    for (const other of this.sampled) if (this.#draw() % 2 === 0) this.sampled.delete(other);
  }

  addToBatch(entry: Entry): Entry[] {
    if (this.freed !== this.#freedAtBatch) {
      // What is disposed after this has left a store, and says nothing of the batch's clean-up.
      this.#batch.splice(0, Infinity, ...this.#batch.filter(({ died }) => died !== 0));
      this.#batch = [];
      this.#freedAtBatch = this.freed;
    }
    if (this.#batch.length < LARGEST_BATCH) this.#batch.push(entry);
    return this.#batch;
  }

  endRound(now: Progress, lineChanges: number, variablesMade: number): void {
    if (this.largestBytes > this.size.highest) this.size.rise(this.largestBytes, this.rounds, now);
    if (this.live <= this.count.highest) return;
    if (this.count.highs === 0) this.variablesAtFirst = variablesMade;
    else if (lineChanges !== this.#lineChangesAtLast) this.returns++;
    this.#lineChangesAtLast = lineChanges;
    this.variablesAtLast = variablesMade;
    this.usesSinceRise = 0;
    this.count.rise(this.live, this.rounds, now);
  }

  release(): void {
    this.freed++;
    if (--this.live > 0) return;
    this.earlierHigh = Math.max(this.earlierHigh, this.count.highest);
    this.count.reset();
    this.#firstRound = this.rounds;
    this.returns = 0;
    this.reuseRounds = 0;
    this.roundsAtCollection = 0;
    this.abandonedAt = Infinity;
  }

  /** Adds a step that was not tracked, in which it freed as many tensors as it made. */
  repeat({ rounds, freed, age, uses }: Record<'rounds' | 'freed' | 'age' | 'uses', number>): void {
    this.rounds += rounds;
    this.freed += freed;
    this.usesSinceRise = Math.min(MOST_USES, this.usesSinceRise + uses);
    if (age === rounds) return;
    // Its count fell to none.
    this.#firstRound += rounds;
    this.count.reset();
  }

  /** Any of its tensors was read, whether or not it is sampled. */
  noteUse(born: number): void {
    const { climb } = this.count;
    if (climb && this.usesSinceRise < MOST_USES && 2 * born < climb.first.clock + climb.last.clock)
      this.usesSinceRise++;
  }

  noteRead(sampled: SampledTensor): void {
    this.noteUse(sampled.born);
    sampled.lag = sampled.round === 0 ? 0 : this.rounds - sampled.round;
    if (sampled.lag < Math.max(4, this.age / 2) || this.#lastReuseRound === this.rounds) return;
    this.#lastReuseRound = this.rounds;
    this.reuseRounds++;
  }

  /** `isFinal` says that the program has ended. */
  sample(isFinal: boolean): Sample {
    const sample = { size: this.sampled.size, checked: 0, lost: 0, read: 0, readLater: 0, old: 0, oldInUse: 0 };
    const fates = { taken: 0, carried: 0, leftOut: 0, passedOver: 0, reread: 0, lostLate: 0 };
    let isLastUntaken = false;
    for (const sampled of this.sampled) {
      const { round, lag, isChecked, lostAt, wasHeld, isTaken, isCarried } = sampled;
      if (isTaken) fates.taken++;
      else if (round === this.rounds) isLastUntaken = true;
      if (isTaken && (lag === 1 || (lag === 0 && isCarried))) fates.carried++;
      if (sampled.isLeftOut) fates.leftOut++;
      if (sampled.isPassedOver) fates.passedOver++;
      if (sampled.isReread) fates.reread++;
      if (wasHeld && lostAt < this.rounds) fates.lostLate++;
      // What was lost only after the call's last round was merely let go at the end of its use.
      if (lostAt < this.rounds) sample.lost++;
      if (isChecked && lostAt !== this.rounds) sample.checked++;
      if (lag >= 0) sample.read++;
      if (lag >= 2) sample.readLater++;
      const age = this.rounds - round;
      if (age < this.age / 2) continue;
      sample.old++;
      if (lag >= Math.max(2, age / 2)) sample.oldInUse++;
    }
    // Where all were read but the last, each was waiting for a next pass.
    if (isFinal && isLastUntaken && fates.taken === sample.size - 1 && sample.readLater === 0)
      fates.carried = fates.taken;
    return { ...sample, ...fates };
  }

  /** A generator of its own, since `Math.random` may be the program's seeded one. */
  #draw(): number {
    this.#random = (Math.imul(this.#random, 1664525) + 1013904223) | 0;
    return this.#random >>> 8;
  }
}
