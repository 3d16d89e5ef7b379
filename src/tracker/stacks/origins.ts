import { type Stack, userFrameOf } from '../../core/source-lines.js';
import type { TrackerHost } from '../host.js';
import { hashText, Signatures } from './signatures.js';
import { type KnownStack, StackTable } from './stack-table.js';

/** Where a tensor was made. */
export interface Origin {
  stack: KnownStack;
  /** The stack, or the user's part of it, was not read at this birth. */
  inferred: boolean;
  /** Tensors from here have outlived every scope, so they can leak and their line is worth checking. */
  escapes: boolean;
  /** For an origin that was read: the one, marked inferred, for later calls that are taken to be from the same place. */
  carried: Origin | null;
}

/** What has been learnt of the calls with one signature. */
interface Learnt {
  read: Origin;
  carried: Origin;
  /** The checks in a row that found the same stack, and the calls to let pass before the next. */
  agreed: number;
  skip: number;
  /** It has been seen to stand for more than one line. */
  isShared: boolean;
}

const MAX_SIGNATURES = 50_000;
/** A stack costs as much as several ops. A run may read this many for new signatures, and earns more as it goes. */
const STARTING_ALLOWANCE = 3000;
const ALLOWANCE_PER_CALL = 1 / 256;
/** A thorough run reads this many times as many. */
const THOROUGH_FACTOR = 3;
/** After this many checks in a row agree, ever more calls pass unchecked, up to these limits. */
const CHECKS_BEFORE_TRUST = 8;
const MAX_SKIP = 64;
const MAX_SKIP_WHILE_GROWING = 7;
/** With this many live tensors, many checks have agreed on the line. */
const PLAINLY_GROWING = 2048;

/** Finds each call's stack, reading it once for each signature and again only where its tensors can leak. */
export class Origins {
  readonly signatures = new Signatures();
  readonly stacks = new StackTable();
  readonly unknown: Origin = { stack: this.stacks.intern([]), inferred: false, escapes: false, carried: null };
  /** Of a call that is tracked late, and whose stack was not read. */
  readonly unread: Origin = { ...this.unknown, inferred: true };
  readonly #host: TrackerHost;
  readonly #exact = new Map<number, Learnt>();
  readonly #rough = new Map<number, Learnt>();
  /** The outer frames of the latest stack that had a line of the user's. TF.js's async loops have none of their own. */
  #caller: Stack = [];
  /** Who started each piece of async work that has no line of the user's, when that was last known. */
  readonly #starters = new Map<KnownStack, Stack>();
  readonly #earnings: number;
  #allowance: number;
  #lastId = 0;

  constructor(host: TrackerHost) {
    this.#host = host;
    const factor = host.thorough ? THOROUGH_FACTOR : 1;
    this.#allowance = STARTING_ALLOWANCE * factor;
    this.#earnings = ALLOWANCE_PER_CALL * factor;
  }

  get signaturesLearnt(): number {
    return this.#exact.size;
  }

  /** The origin of the call that `signatures` saw last. */
  ofLatestCall(outsideEveryTidy: boolean): Origin {
    const { exact, rough } = this.signatures;
    this.#allowance += this.#earnings;
    let learnt = this.#exact.get(exact);
    if (!learnt && this.#allowance < 1) learnt = this.#rough.get(rough);
    if (learnt) {
      const canLeak = outsideEveryTidy || learnt.read.escapes || learnt.carried.escapes;
      return canLeak && learnt.skip-- <= 0 ? this.#check(learnt) : learnt.carried;
    }
    if (this.#allowance >= 1) this.#allowance--;
    if (this.#exact.size >= MAX_SIGNATURES) this.#exact.clear();
    if (this.#rough.size >= MAX_SIGNATURES) this.#rough.clear();
    const read = this.read();
    read.carried = { ...read, inferred: true };
    learnt = { read, carried: read.carried, agreed: 0, skip: 0, isShared: false };
    this.#exact.set(exact, learnt);
    this.#rough.set(rough, learnt);
    return read;
  }

  /** Reads the stack now. */
  read(): Origin {
    const frames = this.#host.captureFrames();
    if (frames.some((frame) => frame.owner === 'user')) {
      return { stack: this.stacks.intern(frames), inferred: false, escapes: false, carried: null };
    }
    const own = this.stacks.intern(frames);
    const starter = this.#host.callers?.current() ?? null;
    if (starter && userFrameOf(starter)?.line === userFrameOf(this.#caller)?.line) this.#starters.delete(own);
    else if (starter) this.#starters.set(own, starter);
    const outer = starter ?? this.#starters.get(own) ?? this.#caller;
    const stack = this.stacks.intern([...frames, ...outer]);
    stack.call.isTfjsAlone = own.caller === undefined;
    return { stack, inferred: starter === null, escapes: false, carried: null };
  }

  /** Called on entry to an async function of TF.js, such as `fit`, while the user's line is still on the stack. */
  noteCaller(): void {
    this.#host.callers?.noteEntry();
    const frames = this.#host.captureFrames();
    if (frames.some((frame) => frame.owner === 'user')) this.#caller = frames;
  }

  /** A hash of the line that `noteCaller` last found. */
  callerHash(): number {
    const frame = userFrameOf(this.#caller);
    return frame ? (hashText(frame.file) >> 2) ^ frame.line : 0;
  }

  /** The id of an origin's stack in the capture, where it is written at first use. */
  idOf({ stack }: Pick<Origin, 'stack'>): number | null {
    if (stack.id === null && stack.frames.length > 0) {
      stack.id = ++this.#lastId;
      this.#host.emit({ type: 'stack', id: stack.id, frames: stack.frames });
    }
    return stack.id;
  }

  /** A rare leak can hide among a busy line's calls, and make that line seem to grow. */
  #longestSkip({ isShared }: Learnt, { stack }: Origin): number {
    if (this.#host.thorough) return 0;
    const { watched } = stack.call;
    if (!watched?.isGrowing || watched.live > PLAINLY_GROWING) return MAX_SKIP;
    return isShared ? 0 : MAX_SKIP_WHILE_GROWING;
  }

  #check(learnt: Learnt): Origin {
    const read = this.read();
    learnt.agreed = read.stack.line === learnt.read.stack.line ? learnt.agreed + 1 : 0;
    learnt.isShared ||= learnt.agreed === 0;
    learnt.skip = Math.min(this.#longestSkip(learnt, read), 2 ** (learnt.agreed - CHECKS_BEFORE_TRUST) - 1);
    if (read.stack !== learnt.read.stack || read.inferred !== learnt.read.inferred) {
      learnt.carried = { ...read, escapes: true, inferred: true };
      learnt.read = { ...read, escapes: true, carried: learnt.carried };
    }
    return learnt.read;
  }
}
