import type { LineTotals } from '../../core/records.js';
import type { Origin } from '../stacks/origins.js';
import { hashText } from '../stacks/signatures.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { Tracker } from '../tracker.js';

const OP_SUFFIX = '__op';
const NO_OP = -1;
/** In place of a scope's depth, for an op that is a bare kernel. */
const BARE_KERNEL = -2;
/** A `tidy` that runs for this long holds a loop, and what outlives the loop's passes in it is worth watching. */
const LONG_TIDY_MS = 1000;

/** A layer's call, a backward pass or an update. */
export interface Stretch {
  hash: number;
  /** No code but TF.js's runs in it. Null until one run has shown whether that is so. */
  isPlain: boolean | null;
  /** TF.js's code in it may call the program's, so that only a whole run shows that, and not its first op. */
  callsBack: boolean;
}

/** A stretch that is running for the first time. */
interface Trial {
  stretch: Stretch;
  origin: Origin;
  isPlain: boolean;
}

interface Op {
  name: string;
  hash: number;
}

const BARE_BIRTH: Op = { name: 'tensor', hash: hashText('tensor') };

/** Follows the outermost op that is running. All that is born inside one comes from the same line. */
export class Calls {
  /** Null between ops. */
  op: string | null = null;
  /** The most that the tensors have come to in this op. */
  highestBytes = 0;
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
  #stretchOrigin: Origin | null = null;
  #trial: Trial | null = null;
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
    if (this.op !== null) return;
    this.#nextScopeHash = hash;
    this.#tidies++;
  }

  endTidy(): void {
    if (this.op !== null) return;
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
  startScope(name: string | null, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    const hash = this.#nextScopeHash;
    this.#nextScopeHash = 0;
    const op = hash === 0 && name !== null ? this.#opOfScope(name) : undefined;
    if (op) this.#begin(op, depth, depth);
    else this.#tracker.origins.signatures.enter(hash);
    return !op && hash === 0;
  }

  /** `depth` is the number of scopes that are still open. */
  endScope(depth: number): void {
    if (this.#opDepth === NO_OP) this.#tracker.origins.signatures.leave();
    else if (depth <= this.#opDepth) this.end();
  }

  /** Says whether the kernel is an op of its own, which `end` must then close. */
  startKernel(name: string, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    this.#begin(this.#opOfKernel(name), BARE_KERNEL, depth);
    return true;
  }

  /** For a tensor that is made with no op, which `end` must then close. Its rank helps to tell it from its like. */
  startBareBirth(depth: number, rank: number): void {
    this.#begin(BARE_BIRTH, BARE_KERNEL, depth, rank);
    // Its name is on its own stack.
    this.#origin = null;
    this.op = this.origin().stack.maker;
  }

  origin(): Origin {
    this.#origin ??= this.#tracker.origins.ofLatestCall(this.isAtRest);
    return this.#origin;
  }

  /**
   * Begins a stretch of TF.js's own code, whose ops all have the stack of the call that began it. That saves finding
   * one for each. Returns the function that ends it.
   */
  beginStretch(stretch: Stretch): (() => void) | undefined {
    const { origins, host, ledger } = this.#tracker;
    if (host.thorough || stretch.isPlain === false || this.#stretchOrigin || this.op !== null) return undefined;
    origins.signatures.call(stretch.hash);
    const origin = origins.ofLatestCall(false);
    if (stretch.isPlain) {
      this.#stretchOrigin = origin;
      return () => {
        this.#stretchOrigin = null;
      };
    }
    const outer = this.#trial;
    const trial = { stretch, origin, isPlain: true };
    const { clock } = ledger;
    this.#trial = trial;
    return () => {
      this.#trial = outer;
      this.#stretchOrigin = null;
      if (outer && (!trial.isPlain || outer.origin.stack.caller !== origin.stack.caller)) outer.isPlain = false;
      if (ledger.clock > clock) stretch.isPlain = trial.isPlain;
    };
  }

  end(): void {
    const { ledger, recorder, labels, steps, leaks } = this.#tracker;
    const stack = this.#origin?.stack;
    if (stack && this.#trial) this.#judge(this.#trial, stack);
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

  #judge(trial: Trial, { caller }: KnownStack): void {
    if (caller !== trial.origin.stack.caller) trial.isPlain = false;
    else if (trial.isPlain && !trial.stretch.callsBack) this.#stretchOrigin = trial.origin;
  }

  #endWork(): void {
    if (this.#tidies > this.#longTidies + 1) return;
    const { steps, leaks } = this.#tracker;
    if (steps.phase === 'outside') this.#work++;
    if (this.isAtRest) leaks.atRest();
  }

  #opOfScope(scope: string): Op | undefined {
    return (
      this.#ops.get(scope) ??
      (scope.endsWith(OP_SUFFIX) ? this.#learn(scope, scope.slice(0, -OP_SUFFIX.length)) : undefined)
    );
  }

  #opOfKernel(kernel: string): Op {
    return this.#ops.get(kernel) ?? this.#learn(kernel, kernel.charAt(0).toLowerCase() + kernel.slice(1));
  }

  #learn(key: string, name: string): Op {
    const op = { name, hash: hashText(key) };
    this.#ops.set(key, op);
    return op;
  }

  #begin(op: Op, opDepth: number, depth: number, variant = 0): void {
    const { origins, ledger, steps } = this.#tracker;
    if (steps.done !== null) steps.beforeBirth();
    origins.signatures.call(op.hash ^ variant);
    this.op = op.name;
    this.#origin = this.#stretchOrigin;
    this.#opDepth = opDepth;
    this.#outsideEveryScope = depth === 0;
    this.highestBytes = ledger.bytes;
  }
}
