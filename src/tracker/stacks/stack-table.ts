import { CallKeys } from '../../core/leaks/call-keys.js';
import { makesWeights } from '../../core/leaks/stacks.js';
import type { LineTotals } from '../../core/records.js';
import { type Frame, type Stack, userFrameOf } from '../../core/source-lines.js';

/** TF.js's ways to make a tensor with no op. A bundler may add `$1` to a name. */
const MAKER = /^(?:.*\.)?(tensor(?:\dd)?|scalar|zeros|ones|fill|range|linspace|decode[A-Z]\w+)(?:\$\d+)?$/;

/** What the stacks of one call share, though they differ far out or in the depth of a recursion. */
export interface Call {
  /** The leak watch's record of it. Null until a tensor from here has outlived every `tidy`. */
  watched: { readonly isGrowing: boolean; readonly live: number } | null;
  /** How many other calls were seen before it, and before any from its place in the source. */
  order: number;
  placeOrder: number;
  /** The pieces of work in which it ran, and the latest of them. */
  repeats: number;
  lastWork: number;
  /** It repeats for each weight of a model, and so says nothing of how long the run is. */
  makesWeights: boolean;
  /** It runs in async code of TF.js's own, with no other code on the stack. */
  isTfjsAlone: boolean;
}

export interface KnownStack {
  frames: Stack;
  /** Its id in the capture, or null until it is written there. */
  id: number | null;
  /** The totals of its innermost user's line, which all stacks through that line share. */
  line: LineTotals | null;
  /** What to call a tensor that was made here with no op. */
  maker: string;
  /** Its innermost frame outside TF.js. */
  caller: Frame | undefined;
  call: Call;
}

interface Branch {
  next: Map<Frame, Branch> | null;
  stack: KnownStack | null;
}

function makerOf(frames: Stack): string {
  let maker = 'tensor';
  for (const { owner, functionName } of frames) {
    if (owner !== 'tfjs') break;
    maker = MAKER.exec(functionName)?.[1] ?? maker;
  }
  return maker;
}

/** Gives equal stacks one object. */
export class StackTable {
  readonly lines = new Map<string, LineTotals>();
  size = 0;
  readonly calls = new Map<string, Call>();
  readonly #placeOrders = new Map<Frame | undefined, number>();
  readonly #keys = new CallKeys();
  readonly #root: Branch = { next: null, stack: null };

  intern(frames: Stack): KnownStack {
    let branch = this.#root;
    for (const frame of frames) {
      branch.next ??= new Map();
      let next = branch.next.get(frame);
      if (!next) {
        next = { next: null, stack: null };
        branch.next.set(frame, next);
      }
      branch = next;
    }
    branch.stack ??= this.#describe(frames);
    return branch.stack;
  }

  #describe(frames: Stack): KnownStack {
    this.size++;
    const caller = frames.find(({ owner }) => owner !== 'tfjs');
    const key = this.#keys.of(frames);
    const call = this.calls.get(key) ?? {
      watched: null,
      order: this.calls.size,
      placeOrder: this.#placeOrders.get(caller) ?? this.calls.size,
      repeats: 0,
      lastWork: -1,
      makesWeights: makesWeights(frames),
      isTfjsAlone: false,
    };
    this.calls.set(key, call);
    this.#placeOrders.set(caller, call.placeOrder);
    return { frames, id: null, line: this.#lineOf(frames), maker: makerOf(frames), caller, call };
  }

  #lineOf(frames: Stack): LineTotals | null {
    const frame = userFrameOf(frames);
    if (!frame) return null;
    const key = `${frame.line}:${frame.file}`;
    const totals = this.lines.get(key) ?? {
      file: frame.file,
      line: frame.line,
      buffers: 0,
      allocatedBytes: 0,
      peakBytes: 0,
    };
    this.lines.set(key, totals);
    return totals;
  }
}
