import type { Origin } from './origins.js';
import { hashText } from './signatures.js';
import type { Tracker } from './tracker.js';

const OP_SUFFIX = '__op';
const NO_OP = -1;
/** In place of a scope's depth, for an op that is a bare kernel. */
const BARE_KERNEL = -2;

interface Op {
  name: string;
  hash: number;
}

/** Follows the outermost op that is running. All that is born inside one comes from the same line. */
export class Calls {
  /** Null between ops. */
  op: string | null = null;
  /** Tells the next scope from its like, when `tidy` has said what it will run. */
  nextScopeHash = 0;
  /** The most that the tensors have come to in this op. */
  highestBytes = 0;
  readonly #tracker: Tracker;
  readonly #ops = new Map<string, Op>();
  #opDepth = NO_OP;
  #outsideEveryScope = false;
  #origin: Origin | null = null;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  /** `depth` is the number of scopes that were open before this one. */
  startScope(name: string | undefined, depth: number): void {
    if (this.#opDepth !== NO_OP) return;
    if (name?.endsWith(OP_SUFFIX)) this.#begin(name, depth, depth);
    else this.#tracker.origins.signatures.enter(this.nextScopeHash);
    this.nextScopeHash = 0;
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
    this.#begin('tensor', BARE_KERNEL, depth);
    this.op = this.origin().stack.maker;
  }

  origin(): Origin {
    this.#origin ??= this.#tracker.origins.ofLatestCall(this.#outsideEveryScope);
    return this.#origin;
  }

  end(): void {
    const { ledger, recorder, labels, steps } = this.#tracker;
    const line = this.#origin?.stack.line;
    if (line && this.highestBytes > line.peakBytes) line.peakBytes = this.highestBytes;
    recorder.anatomy.add(this.op ?? '', labels.place.layer, steps.phase, ledger.bytes, this.highestBytes);
    this.op = null;
    this.#opDepth = NO_OP;
    this.#origin = null;
    recorder.tick(this.#outsideEveryScope);
  }

  #begin(key: string, opDepth: number, depth: number): void {
    let op = this.#ops.get(key);
    if (!op) {
      const name = key.endsWith(OP_SUFFIX) ? key.slice(0, -OP_SUFFIX.length) : key[0]?.toLowerCase() + key.slice(1);
      op = { name, hash: hashText(key) };
      this.#ops.set(key, op);
    }
    const { origins, ledger, steps } = this.#tracker;
    if (steps.done !== null) steps.beforeBirth();
    origins.signatures.call(op.hash);
    this.op = op.name;
    this.#opDepth = opDepth;
    this.#outsideEveryScope = depth === 0;
    this.highestBytes = ledger.bytes;
  }
}
