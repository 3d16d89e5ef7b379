import type { LineTotals } from '../core/records.js';
import type { Origin } from './origins.js';
import { hashText } from './signatures.js';
import type { Tracker } from './tracker.js';

const OP_SUFFIX = '__op';
const NO_OP = -1;
/** In place of a scope's depth, for an op that is a bare kernel. */
const BARE_KERNEL = -2;
/** A `tidy` that runs for this long holds a loop, and what outlives the loop's passes in it is worth watching. */
const LONG_TIDY_MS = 1000;

interface Op {
  name: string;
  hash: number;
}

/** Follows the outermost op that is running. All that is born inside one comes from the same line. */
export class Calls {
  /** Null between ops. */
  op: string | null = null;
  /** The most that the tensors have come to in this op. */
  highestBytes = 0;
  /** Tells apart the tensors that are made with no op, which would all look alike. */
  rankOfNextBirth = 0;
  /** The most pieces of work in which any one call has run. A piece ends with an outer `tidy`, or an op outside one. */
  mostRepeats = 0;
  /** Counts the times that an op came from another line of the user's than the op before it. */
  lineChanges = 0;
  readonly #tracker: Tracker;
  readonly #ops = new Map<string, Op>();
  #opDepth = NO_OP;
  #outsideEveryScope = false;
  #origin: Origin | null = null;
  /** Tells the next scope from its like, when `tidy` has said what it will run. 0 for one that is opened by hand. */
  #nextScopeHash = 0;
  #work = 0;
  #lastLine: LineTotals | null = null;
  /** The `tidy` calls that are running, those of them that are long, and those that were running at the last check. */
  #tidies = 0;
  #longTidies = 0;
  #lastingTidies = 0;
  #checkedTidiesMs = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  /** No `tidy` is running that will soon clean up. A scope that was opened by hand may never be closed. */
  get isAtRest(): boolean {
    return this.#tidies <= this.#longTidies;
  }

  startTidy(hash: number): void {
    this.#nextScopeHash = hash;
    this.#tidies++;
  }

  endTidy(): void {
    const tidies = --this.#tidies;
    this.#nextScopeHash = 0;
    if (tidies < this.#longTidies) this.#longTidies = tidies;
    if (tidies < this.#lastingTidies) this.#lastingTidies = tidies;
    this.#endWork();
  }

  noteLongTidies(): void {
    const now = this.#tracker.host.now();
    if (now - this.#checkedTidiesMs < LONG_TIDY_MS) return;
    this.#checkedTidiesMs = now;
    this.#longTidies = this.#lastingTidies;
    this.#lastingTidies = this.#tidies;
  }

  /** `depth` is the number of scopes that were open before this one. Says whether the program opened it by hand. */
  startScope(name: string | undefined, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    const hash = this.#nextScopeHash;
    this.#nextScopeHash = 0;
    const isOp = name?.endsWith(OP_SUFFIX) === true;
    if (isOp) this.#begin(name, depth, depth);
    else this.#tracker.origins.signatures.enter(hash);
    return !isOp && hash === 0;
  }

  /** `depth` is the number of scopes that are still open. */
  endScope(depth: number): void {
    if (this.#opDepth === NO_OP) this.#tracker.origins.signatures.leave();
    else if (depth <= this.#opDepth) this.end();
  }

  /** Says whether the kernel is an op of its own, which `end` must then close. */
  startKernel(name: string, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    this.#begin(name, BARE_KERNEL, depth);
    return true;
  }

  /** For a tensor that is made with no op, which `end` must then close. */
  startBareBirth(depth: number): void {
    this.#begin('tensor', BARE_KERNEL, depth, this.rankOfNextBirth);
    this.op = this.origin().stack.maker;
  }

  origin(): Origin {
    this.#origin ??= this.#tracker.origins.ofLatestCall(this.isAtRest);
    return this.#origin;
  }

  end(): void {
    const { ledger, recorder, labels, steps, leaks } = this.#tracker;
    const stack = this.#origin?.stack;
    const line = stack?.line;
    const call = stack?.call;
    if (call && call.lastWork !== this.#work && !call.makesWeights) {
      call.lastWork = this.#work;
      if (++call.repeats > this.mostRepeats) this.mostRepeats = call.repeats;
    }
    if (line && line !== this.#lastLine) {
      this.#lastLine = line;
      this.lineChanges++;
    }
    if (line && this.highestBytes > line.peakBytes) line.peakBytes = this.highestBytes;
    recorder.anatomy.add(this.op ?? '', labels.place.layer, steps.phase, ledger.bytes, this.highestBytes);
    this.op = null;
    this.#opDepth = NO_OP;
    this.#origin = null;
    leaks.opEnded(stack);
    this.#endWork();
    recorder.tick(this.#outsideEveryScope);
  }

  #endWork(): void {
    if (this.#tidies > this.#longTidies + 1) return;
    const { steps, leaks } = this.#tracker;
    if (steps.phase === 'outside') this.#work++;
    if (this.isAtRest) leaks.atRest();
  }

  #begin(key: string, opDepth: number, depth: number, variant = 0): void {
    let op = this.#ops.get(key);
    if (!op) {
      const name = key.endsWith(OP_SUFFIX) ? key.slice(0, -OP_SUFFIX.length) : key[0]?.toLowerCase() + key.slice(1);
      op = { name, hash: hashText(key) };
      this.#ops.set(key, op);
    }
    const { origins, ledger, steps } = this.#tracker;
    if (steps.done !== null) steps.beforeBirth();
    origins.signatures.call(op.hash ^ variant);
    this.op = op.name;
    this.#opDepth = opDepth;
    this.#outsideEveryScope = depth === 0;
    this.highestBytes = ledger.bytes;
  }
}
