import type { Phase } from '../../core/records.js';
import type { Engine, KernelCall, Tensor } from '../../tfjs/types.js';
import type { Buffers } from '../buffers/buffers.js';
import type { Entry } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import { tagIn } from '../ledger/tags.js';
import type { Lifetimes } from './lifetimes.js';
import type { Listeners } from './listener.js';
import type { Ops } from './ops.js';
import type { ActivityState, Maker, Place } from './state.js';
import type { Steps } from './steps.js';

interface Parts {
  engine: Engine;
  ledger: Ledger;
  buffers: Buffers;
  state: ActivityState;
  steps: Steps;
  ops: Ops;
  lifetimes: Lifetimes;
  listeners: Listeners;
}

/** What the program was doing when it called a kernel. */
export interface CallNote extends Maker {
  place: Place;
  phase: Phase;
  serial: number;
}

/** The op of what the saver does between its kernels. */
const SAVER_OP = 'MemorySaver';

/**
 * Follows the kernels that the memory saver puts off. When one runs, the tracker goes back to the op, the layer and the
 * line that called it, so that its buffers are entered as they would have been then.
 */
export class DeferredKernels {
  readonly #parts: Parts;
  /** What the program is doing while the saver runs its record. */
  #outer: (Pick<CallNote, 'place' | 'phase'> & { op: string | null; isOwnOp: boolean }) | null = null;
  /** The kernel that began last, and the stand-ins of its outputs. */
  #running: { note: CallNote; makes: readonly object[] } | null = null;
  #furthest = -1;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  noteCall(): CallNote {
    const { state, ops } = this.#parts;
    const { place, phase } = state;
    const [op, origin] = [state.op ?? '', ops.origin()];
    return { op, origin, tag: tagIn(place.tags, phase), place, phase, serial: ++state.deferredCalls };
  }

  willHold(tensor: Tensor): void {
    const { lifetimes } = this.#parts;
    const entry = lifetimes.entryOf(tensor);
    lifetimes.nextMaker = entry && {
      op: entry.isOfVariable ? 'clone' : entry.op,
      tag: entry.tag,
      origin: entry.origin,
    };
  }

  runBegan(): void {
    const { engine, state, ops } = this.#parts;
    const { op, place, phase } = state;
    state.isRunningDeferred = true;
    this.#outer = { op, place, phase, isOwnOp: ops.startKernel(SAVER_OP, engine.state.scopeStack.length) };
    this.#furthest = -1;
  }

  /** `note` is missing for a kernel that was called before tracking began. */
  kernelBegan(given: CallNote | undefined, makes: readonly object[]): void {
    const { state, steps, ops, ledger } = this.#parts;
    this.#endKernel();
    const note = given ?? this.noteCall();
    // A kernel that is repeated, or was moved later, runs in the phase that the run has reached.
    if (note.serial > this.#furthest) {
      this.#furthest = note.serial;
      steps.endPhasesBefore(note.serial);
      state.phase = note.phase;
    }
    state.op = note.op;
    state.place = note.place;
    state.deferredMaker = note;
    ops.highestBytes = ledger.bytes;
    this.#running = { note, makes };
  }

  kernelFailed(error: unknown, call: KernelCall): void {
    const { steps, listeners } = this.#parts;
    steps.done = null;
    listeners.kernelFailed(error, call);
  }

  /** The tape may have saved a stand-in since, and it may have got a name. */
  kernelEnded(outputs: readonly Tensor[]): void {
    const { ledger, buffers, lifetimes } = this.#parts;
    outputs.forEach((output, at) => {
      const waiting = buffers.waitingFor(this.#running?.makes[at] ?? output);
      let like: Entry | null = waiting.owner;
      for (let sharer = waiting.first; sharer; sharer = sharer.nextSharer) {
        if (sharer.tag.name !== null && !sharer.isOfVariable) like = sharer;
      }
      const entry = lifetimes.find(output.id);
      if (entry && like && like.tag !== entry.tag) ledger.retag(entry, like.tag);
    });
  }

  runEnded(): void {
    const { state, steps, ops, ledger } = this.#parts;
    const outer = this.#outer;
    if (!outer) return;
    this.#endKernel();
    if (!state.areKernelsWaiting) steps.endPhasesBefore(Number.POSITIVE_INFINITY);
    state.deferredMaker = this.#outer = null;
    state.place = outer.place;
    state.phase = outer.phase;
    ops.highestBytes = ledger.bytes;
    state.op = outer.isOwnOp ? SAVER_OP : outer.op;
    if (outer.isOwnOp) ops.end();
    state.isRunningDeferred = false;
  }

  /** Comes late, so that the op's end shows the buffers that were freed after it. */
  #endKernel(): void {
    const { ops, listeners } = this.#parts;
    if (!this.#running) return;
    const { op, origin } = this.#running.note;
    const { line } = origin.stack;
    this.#running = null;
    if (line && ops.highestBytes > line.peakBytes) line.peakBytes = ops.highestBytes;
    listeners.opEnded(op, origin.stack, ops.highestBytes);
    listeners.betweenOps(false);
  }
}
