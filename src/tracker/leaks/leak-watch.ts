import type { Progress, Trait } from '../../core/leaks/evidence.js';
import type { PointRecord } from '../../core/records.js';
import { type Engine, isVariable, type Tensor } from '../../tfjs/types.js';
import type { Labels } from '../activity/labels.js';
import type { Listener } from '../activity/listener.js';
import type { Ops } from '../activity/ops.js';
import type { ActivityState } from '../activity/state.js';
import type { FastPath } from '../fast-path.js';
import type { TrackerHost } from '../host.js';
import type { Entry } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origins } from '../stacks/origins.js';
import type { KnownStack } from '../stacks/stack-table.js';
import { GcWatch } from './gc-watch.js';
import { GrowthWriter } from './growth-writer.js';
import type { NonTensorGrowth } from './non-tensor-growth.js';
import { SampledTensor, WatchedCall, watchedOf } from './watched-call.js';
import { WatchedCalls } from './watched-calls.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
  state: ActivityState;
  labels: Labels;
  ops: Ops;
  nonTensors: NonTensorGrowth;
  /** Called with each tensor whose loss only the program's own collections can show. */
  onSample(tensor: Tensor): void;
}

const NORMAL = { sampleSize: 32, writeEveryMs: 400 };
const THOROUGH = { sampleSize: 512, writeEveryMs: 100 };
/** Until then, a normal run with nothing growing does not pay for watching the collector. */
const WATCH_COLLECTOR_AFTER_MS = 3000;
/** A call with fewer new highs than this is not yet worth a search at each write. */
const NOTABLE_HIGHS = 3;

/**
 * Gathers the evidence of leaks. A tensor is settled, which is to say counted for the call that made it, once it has
 * outlived every `tidy`. Those that do not, which are nearly all, cost next to nothing.
 */
export class LeakWatch implements Listener {
  readonly #parts: Parts;
  readonly #limits: typeof NORMAL;
  readonly #calls = new WatchedCalls();
  readonly #gc: GcWatch | null;
  readonly #growth: GrowthWriter;
  readonly #sampledByData = new WeakMap<object, SampledTensor>();
  /** The calls of the tensors that the running op is the first to read. */
  readonly #consumed: WatchedCall[] = [];
  readonly #startMs: number;
  #writtenMs: number;
  #writtenClock = 0;
  #settledClock = 0;
  #settlings = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#limits = parts.host.thorough ? THOROUGH : NORMAL;
    const { heap } = parts.host;
    this.#gc = heap ? new GcWatch(parts, heap, this.#calls) : null;
    this.#growth = new GrowthWriter(parts);
    this.#startMs = parts.host.now();
    this.#writtenMs = this.#startMs;
  }

  born(entry: Entry, tensor: Tensor | null): void {
    if (!tensor) return;
    const { host, ops } = this.#parts;
    const { stack, escapes } = entry.origin;
    const known = watchedOf(stack.call);
    if (host.thorough) {
      if (!escapes && !ops.tidies.isAtRest && !known && !isVariable(tensor)) return;
    } else if (!known || known.live === 0 || !known.isClimbing) {
      return;
    }
    const call = this.#calls.of(entry);
    if (!call.picks(this.#limits.sampleSize)) return;
    const sampled = new SampledTensor(call, entry);
    entry.trace = sampled;
    // TF.js lists every variable, so none is ever collected.
    if (isVariable(tensor)) return;
    sampled.isCollected = this.#gc?.watch(tensor) ?? null;
    if (!host.thorough && host.heap?.watch) this.#parts.onSample(tensor);
    // A download names only a `dataId`, which clones share. It is taken to be of the newest.
    this.#sampledByData.set(tensor.dataId, sampled);
  }

  isSampled(dataId: object): boolean {
    return this.#sampledByData.has(dataId);
  }

  /** A weight is as good as lost once its layer is. */
  noteOwner({ trace }: Entry, layer: object): void {
    if (trace instanceof SampledTensor) trace.isCollected = this.#gc?.watch(layer) ?? null;
  }

  assigned(entry: Entry, earlier: Entry): void {
    entry.trace = earlier.trace;
    const value = entry.previousSharer?.trace;
    if (value instanceof SampledTensor) value.call.noteRead(value);
  }

  /** Takes an entry out of its call's sample, since it is to stand for later tensors too. */
  leaveSample(entry: Entry): void {
    const { trace } = entry;
    if (!(trace instanceof SampledTensor) || entry.isOfVariable) return;
    trace.call.sampled.delete(trace);
    entry.trace = trace.round === 0 ? null : trace.call;
  }

  /** The op that first reads it says what kind of expression its call is part of. */
  awaitsFirstRead({ trace }: Entry): boolean {
    return trace instanceof SampledTensor && trace.lag === -1;
  }

  read({ trace, born }: Entry): void {
    if (trace === null) return;
    if (trace instanceof WatchedCall) trace.noteUse(born);
    if (!(trace instanceof SampledTensor)) return;
    if (trace.lag === -1 && trace.round !== 0 && this.#parts.state.op !== null) this.#consumed.push(trace.call);
    trace.call.noteRead(trace);
  }

  /** Learns what kind of expression a call is part of, from the op that first reads its tensors. */
  opEnded(_op: string, stack: KnownStack | undefined): void {
    for (let call = this.#consumed.pop(); call; call = this.#consumed.pop()) {
      const [made, used] = [call.stack.caller, stack?.caller];
      call.traits.add(made?.file === used?.file && made?.line === used?.line ? 'chained' : 'op-input');
      if (made && this.#parts.host.isAsyncFunction(made)) call.traits.add('async');
    }
  }

  dying({ trace }: Entry, isAssign: boolean): void {
    if (trace === null || isAssign) return;
    if (trace instanceof WatchedCall) {
      trace.release();
    } else if (trace instanceof SampledTensor && trace.round !== 0) {
      trace.call.sampled.delete(trace);
      trace.call.release();
    }
  }

  downloaded(dataId: object, isAsync: boolean): void {
    const sampled = this.#sampledByData.get(dataId);
    sampled?.call.noteRead(sampled);
    if (isAsync) sampled?.call.traits.add('async');
  }

  kept(entry: Entry): void {
    this.mark(entry, 'kept', null);
  }

  /** Notes something that bears on why the tensors of an entry's call stay. */
  mark(entry: Entry, trait: Trait, cause: KnownStack | null): void {
    const call = this.#calls.of(entry);
    call.traits.add(trait);
    call.causeStack ??= cause;
  }

  /** What the tape saved is disposed only if the call succeeds. */
  gradientsFailed(clock: number): void {
    for (const entry of this.#parts.ledger.bornAfter(clock)) {
      if (entry.tag.role === 'saved') this.mark(entry, 'stranded', null);
    }
  }

  /** A gradient call or an update is one piece of work, however many it runs. */
  atRest(): void {
    const { state } = this.#parts;
    if (state.phase !== 'update' && state.gradientCalls === 0) this.#settle();
  }

  beforePoint(kind: PointRecord['kind']): void {
    const { host, ops, state } = this.#parts;
    this.#gc?.notePoint();
    if (state.phase === 'outside') ops.tidies.noteLongOnes(host.now());
    if (ops.tidies.isAtRest && state.op === null) this.atRest();
    if (kind === 'sample' || host.now() - this.#writtenMs >= this.#limits.writeEveryMs) this.#write(false);
  }

  stepRepeated(isWriteDue: boolean): void {
    const now = this.#progress();
    this.#gc?.notePoint();
    if (this.#gc?.isSampleDue(now.iterations)) this.#gc.sampleMemory(now, false);
    if (isWriteDue) this.#write(false);
  }

  idle(): void {
    if (this.#parts.ledger.clock !== this.#writtenClock) this.#write(false);
  }

  finish(): void {
    this.#settle();
    this.#write(true);
    this.#parts.nonTensors.finish();
  }

  /** Writes the facts of every call that has a live tensor, whether or not it grows. */
  writeAll(): void {
    this.#settle();
    this.#growth.write(this.#calls.all, this.#progress(), true, ({ live }) => live > 0);
  }

  #progress(): Progress {
    const { ledger, state, ops } = this.#parts;
    return { clock: ledger.clock, steps: state.steps, iterations: Math.max(state.steps, ops.mostRepeats) };
  }

  #settle(): void {
    const { ledger, ops, labels, origins } = this.#parts;
    const since = this.#settledClock;
    this.#settledClock = ledger.clock;
    const settling = ++this.#settlings;
    const touched: WatchedCall[] = [];
    for (let entry = ledger.newest; entry && entry.born > since; entry = entry.previous) {
      const { trace } = entry;
      const isSettled = trace instanceof SampledTensor ? trace.round !== 0 : trace !== null;
      if (isSettled || entry.partOf || entry.origin === origins.unknown) continue;
      const call = this.#calls.of(entry);
      if (call.settling !== settling) {
        call.settling = settling;
        call.rounds++;
        call.largestBytes = 0;
        touched.push(call);
      }
      this.#join(entry, call);
    }
    const now = this.#progress();
    for (const call of touched) {
      call.endRound(now, ops.lineChanges, labels.variablesMade);
      if (call.count.highs >= NOTABLE_HIGHS || call.size.highs >= NOTABLE_HIGHS) this.#calls.notable.add(call);
    }
    if (this.#gc) this.#consultCollector(this.#gc, touched, now);
  }

  #consultCollector(gc: GcWatch, touched: WatchedCall[], now: Progress): void {
    const { host, fastPath } = this.#parts;
    const needsCollection = host.thorough && touched.some((call) => gc.isDueFor(call));
    const needsSample = gc.isSampleDue(now.iterations) && !fastPath.isReplaying;
    if (!needsCollection && !needsSample) return;
    const isCollected = host.thorough && gc.force();
    if (needsSample) gc.sampleMemory(now, isCollected);
  }

  #join(entry: Entry, call: WatchedCall): void {
    const { engine } = this.#parts;
    call.live++;
    call.largestBytes = Math.max(call.largestBytes, entry.buffer.bytes);
    const { isOfVariable } = entry;
    if (!isOfVariable) entry.origin.escapes = true;
    else call.traits.add(entry.tag.category === 'optimizer' ? 'slot' : 'variable');
    if (entry.trace instanceof SampledTensor) {
      if (!isOfVariable) entry.trace.scopeId = engine.state.scopeStack.at(-1)?.id ?? -1;
      call.admit(entry.trace, this.#limits.sampleSize);
    } else {
      entry.trace = call;
    }
  }

  #write(isFinal: boolean): void {
    const { host } = this.#parts;
    const now = this.#progress();
    this.#writtenMs = host.now();
    this.#writtenClock = now.clock;
    const isWorthIt = this.#growth.hasSuspects || this.#writtenMs - this.#startMs >= WATCH_COLLECTOR_AFTER_MS;
    if (host.thorough) this.#gc?.releaseTokens();
    else if (isWorthIt) this.#gc?.notice(now);
    this.#parts.nonTensors.checkScope(isFinal);
    this.#growth.write(this.#calls.notable, now, isFinal);
  }
}
