import type { LineTotals } from '../../core/records.js';
import type { FastPath } from '../fast-path.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origin, Origins } from '../stacks/origins.js';
import { hashText } from '../stacks/signatures.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { Listeners } from './listener.js';
import { type Routine, Routines } from './routines.js';
import type { ActivityState } from './state.js';
import type { Steps } from './steps.js';
import { Tidies } from './tidies.js';

interface Parts {
  host: TrackerHost;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
  state: ActivityState;
  steps: Steps;
  listeners: Listeners;
}

interface Op {
  name: string;
  hash: number;
}

/** TF.js runs each op in a scope whose name ends so. */
const OP_SUFFIX = '__op';
/** In place of the depth of an op's scope: between ops, and for an op that has no scope. */
const NO_OP = -1;
const NO_SCOPE = -2;
const BARE_BIRTH: Op = { name: 'tensor', hash: hashText('tensor') };

/** Follows the outermost op that is running. All that is born inside one comes from the same line. */
export class Ops {
  readonly tidies = new Tidies();
  /** The most that the tensors have come to in this op. */
  highestBytes = 0;
  /**
   * The most pieces of work in which any one call has run, which tells how long a run is where it has no steps.
   * A piece ends with an outer `tidy`, or an op outside one.
   */
  mostRepeats = 0;
  /** Counts the times that an op came from another line of the user's than the op before it. */
  lineChanges = 0;
  readonly #parts: Parts;
  readonly #routines: Routines;
  /** By the name of a scope or a kernel. */
  readonly #known = new Map<string, Op>();
  #opDepth = NO_OP;
  #isOutsideEveryScope = false;
  #origin: Origin | null = null;
  /** Tells the next scope from others, when `tidy` has said what it will run. 0 for one that is opened by hand. */
  #nextScopeHash = 0;
  #work = 0;
  #lastLine: LineTotals | null = null;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#routines = new Routines(parts.ledger);
  }

  startTidy(hash: number): void {
    if (this.#parts.state.op !== null) return;
    this.#nextScopeHash = hash;
    this.tidies.start();
  }

  endTidy(): void {
    if (this.#parts.state.op !== null) return;
    this.#nextScopeHash = 0;
    this.tidies.end();
    this.#endWork();
  }

  /** `depth` is the number of scopes that were open before this one. Says whether the program opened it by hand. */
  startScope(name: string | null, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    const hash = this.#nextScopeHash;
    this.#nextScopeHash = 0;
    const op = hash === 0 && name !== null ? this.#opOfScope(name) : undefined;
    if (op) this.#begin(op, depth, depth);
    else this.#parts.origins.signatures.enter(hash);
    return !op && hash === 0;
  }

  /** `depth` is the number of scopes that are still open. */
  endScope(depth: number): void {
    if (this.#opDepth === NO_OP) this.#parts.origins.signatures.leave();
    else if (depth <= this.#opDepth) this.end();
  }

  /** Says whether the kernel is an op of its own, which `end` must then close. */
  startKernel(name: string, depth: number): boolean {
    if (this.#opDepth !== NO_OP) return false;
    this.#begin(this.#opOfKernel(name), NO_SCOPE, depth);
    return true;
  }

  /** For a tensor that is made with no op, which `end` must then close. Its rank helps to tell its call from others. */
  startBareBirth(depth: number, rank: number): void {
    this.#begin(BARE_BIRTH, NO_SCOPE, depth, rank);
    // Only its own stack tells what made it, so a routine's will not do.
    this.#origin = null;
    this.#parts.state.op = this.origin().stack.maker;
  }

  /** Where the running op was called. */
  origin(): Origin {
    this.#origin ??= this.#findOrigin(this.tidies.isAtRest);
    return this.#origin;
  }

  /** Returns the function that ends the routine, or nothing where each of its ops needs a stack of its own. */
  beginRoutine(routine: Routine): (() => void) | undefined {
    const { origins, host, state } = this.#parts;
    if (host.thorough || routine.isPlain === false || this.#routines.origin || state.op !== null) return undefined;
    origins.signatures.call(routine.hash);
    return this.#routines.begin(routine, this.#findOrigin(false));
  }

  end(): void {
    const { state, listeners } = this.#parts;
    const op = state.op ?? '';
    const stack = this.#origin?.stack;
    if (stack) this.#count(stack);
    state.op = null;
    this.#opDepth = NO_OP;
    this.#origin = null;
    listeners.opEnded(op, stack, this.highestBytes);
    this.#endWork();
    listeners.betweenOps(this.#isOutsideEveryScope);
  }

  #findOrigin(isAtRest: boolean): Origin {
    const { fastPath, origins } = this.#parts;
    if (fastPath.isReplaying) return fastPath.replayedOrigin() ?? origins.unread;
    const origin = origins.ofLatestCall(isAtRest);
    fastPath.noteOrigin(origin);
    return origin;
  }

  #count(stack: KnownStack): void {
    const { line, call } = stack;
    this.#routines.noteOp(stack);
    if (call.lastWork !== this.#work && !call.makesWeights) {
      call.lastWork = this.#work;
      if (++call.repeats > this.mostRepeats) this.mostRepeats = call.repeats;
    }
    if (!line) return;
    if (line !== this.#lastLine) this.lineChanges++;
    this.#lastLine = line;
    if (this.highestBytes > line.peakBytes) line.peakBytes = this.highestBytes;
  }

  #endWork(): void {
    if (this.tidies.isNested) return;
    const { state, listeners } = this.#parts;
    if (state.phase === 'outside') this.#work++;
    if (this.tidies.isAtRest) listeners.atRest();
  }

  #opOfScope(scope: string): Op | undefined {
    return (
      this.#known.get(scope) ??
      (scope.endsWith(OP_SUFFIX) ? this.#learn(scope, scope.slice(0, -OP_SUFFIX.length)) : undefined)
    );
  }

  #opOfKernel(kernel: string): Op {
    return this.#known.get(kernel) ?? this.#learn(kernel, kernel.charAt(0).toLowerCase() + kernel.slice(1));
  }

  #learn(key: string, name: string): Op {
    const op = { name, hash: hashText(key) };
    this.#known.set(key, op);
    return op;
  }

  #begin(op: Op, opDepth: number, depth: number, variant = 0): void {
    const { origins, ledger, steps, state } = this.#parts;
    if (steps.done !== null) steps.beforeBirth();
    origins.signatures.call(op.hash ^ variant);
    state.op = op.name;
    this.#origin = this.#routines.origin;
    this.#opDepth = opDepth;
    this.#isOutsideEveryScope = depth === 0;
    this.highestBytes = ledger.bytes;
  }
}
