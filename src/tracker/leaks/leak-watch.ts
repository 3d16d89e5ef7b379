import type { Progress } from '../../core/leaks/evidence.js';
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
import { DisposedUses } from './disposed-uses.js';
import { GcWatch } from './gc-watch.js';
import { GrowthWriter } from './growth-writer.js';
import { Marks } from './marks.js';
import { MemorySampler } from './memory-sampler.js';
import type { NonTensorGrowth } from './non-tensor-growth.js';
import { Uses } from './uses.js';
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
const MOST_SIBLINGS = 32;

/**
 * Gathers the evidence of leaks. A tensor is settled, which is to say counted for the call that made it, once it has
 * outlived every `tidy`. Those that do not, which are nearly all, cost next to nothing.
 */
export class LeakWatch implements Listener {
  readonly disposedUses: DisposedUses;
  readonly marks: Marks;
  /** Runs at each sample of memory and at each write. */
  onCheck = (): void => {};
  readonly #parts: Parts;
  readonly #limits: typeof NORMAL;
  readonly #calls = new WatchedCalls();
  readonly #gc: GcWatch | null;
  readonly #growth: GrowthWriter;
  readonly #sampledByData = new WeakMap<object, SampledTensor>();
  readonly #memory: MemorySampler;
  readonly #uses: Uses;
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
    this.#memory = new MemorySampler(parts);
    this.marks = new Marks(parts, this.#calls);
    this.#uses = new Uses(parts);
    this.disposedUses = new DisposedUses(parts);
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
    this.#uses.born(sampled);
    sampled.isCollected = this.#gc?.watch(tensor) ?? null;
    if (!host.thorough && host.heap?.watch) this.#parts.onSample(tensor);
    // A download names only a `dataId`, which clones share. It is taken to be of the newest.
    this.#sampledByData.set(tensor.dataId, sampled);
  }

  isSampled(dataId: object): boolean {
    return this.#sampledByData.has(dataId);
  }

  /** A variable is as good as lost once its layer or its optimizer is. */
  noteOwner({ trace }: Entry, owner: object): void {
    if (trace instanceof SampledTensor) trace.isCollected = this.#gc?.watch(owner) ?? null;
  }

  /** Has a call searched at each write, however little it has grown. */
  watch(call: WatchedCall): void {
    this.#calls.notable.add(call);
  }

  /** For a tracker that ends with no last write. */
  abort(): void {
    this.#memory.pollCollections(false);
  }

  stopForcing(): void {
    if (this.#gc) this.#gc.forces = false;
  }

  nativeBytes(): number {
    return this.#memory.nativeBytes();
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
    trace.call.noteRead(trace);
    this.#uses.read(trace);
  }

  opEnded(_op: string, stack: KnownStack | undefined): void {
    this.#uses.opEnded(stack);
  }

  dying({ trace }: Entry, isAssign: boolean): void {
    if (trace === null || isAssign) return;
    const call = trace instanceof SampledTensor && trace.round !== 0 ? trace.call : trace;
    if (!(call instanceof WatchedCall)) return;
    if (trace instanceof SampledTensor) call.sampled.delete(trace);
    this.#gc?.noteRelease(call);
    call.release();
  }

  downloaded(dataId: object, isAsync: boolean): void {
    const sampled = this.#sampledByData.get(dataId);
    this.#memory.noteDownload(dataId);
    if (!sampled) return;
    sampled.call.noteRead(sampled);
    this.#uses.downloaded(sampled, isAsync);
  }

  /** A gradient call or an update is one piece of work, however many it runs. */
  atRest(): void {
    const { state } = this.#parts;
    if (state.phase !== 'update' && state.gradientCalls === 0) this.#settle();
  }

  beforePoint(kind: PointRecord['kind']): void {
    const { host, ops, state } = this.#parts;
    this.#memory.notePoint();
    if (state.phase === 'outside') ops.tidies.noteLongOnes(host.now());
    if (ops.tidies.isAtRest && state.op === null) this.atRest();
    if (kind === 'sample' || host.now() - this.#writtenMs >= this.#limits.writeEveryMs) this.#write(false);
  }

  stepRepeated(isWriteDue: boolean): void {
    const now = this.progress();
    this.#memory.notePoint();
    if (this.#memory.isDue(now.iterations)) this.#sample(now, false);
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
    this.#growth.write(this.#calls.all, this.progress(), true, ({ live }) => live > 0);
  }

  progress(): Progress {
    const { ledger, state, ops } = this.#parts;
    return { clock: ledger.clock, steps: state.steps, iterations: Math.max(state.steps, ops.mostRepeats) };
  }

  #settle(): void {
    const { ledger, ops, labels, origins } = this.#parts;
    const since = this.#settledClock;
    this.#settledClock = ledger.clock;
    const settling = ++this.#settlings;
    const touched: WatchedCall[] = [];
    const siblings: Entry[] = [];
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
      if (!entry.isOfVariable && siblings.length < MOST_SIBLINGS) siblings.push(entry);
      this.#join(entry, call, siblings);
    }
    const now = this.progress();
    for (const call of touched) {
      call.endRound(now, ops.lineChanges, labels.variablesMade);
      if (Math.max(call.count.highs, call.size.highs) >= NOTABLE_HIGHS || call.traits.has('slot')) this.watch(call);
    }
    this.#consultCollector(touched, now);
  }

  #consultCollector(touched: WatchedCall[], now: Progress): void {
    const gc = this.#gc?.forces ? this.#gc : null;
    const needsCollection = gc !== null && touched.some((call) => gc.isDueFor(call));
    const needsSample = this.#memory.isDue(now.iterations) && !this.#parts.fastPath.isReplaying;
    if (!needsCollection && !needsSample) return;
    const isCollected = (needsCollection || this.#parts.host.heap?.read !== undefined) && gc?.force() === true;
    if (needsSample) this.#sample(now, isCollected);
  }

  #sample(now: Progress, isCollected: boolean): void {
    this.#memory.sample(now, isCollected ? 'forced' : null);
    this.onCheck();
  }

  #join(entry: Entry, call: WatchedCall, siblings: Entry[]): void {
    const { engine } = this.#parts;
    call.live++;
    call.largestBytes = Math.max(call.largestBytes, entry.buffer.bytes);
    const { isOfVariable } = entry;
    if (!isOfVariable) entry.origin.escapes = true;
    else call.traits.add(entry.tag.category === 'optimizer' ? 'slot' : 'variable');
    const batch = call.count.highs > 1 && call.isClimbing ? call.addToBatch(entry) : null;
    if (entry.trace instanceof SampledTensor) {
      entry.trace.siblings = siblings;
      if (batch) entry.trace.batch = batch;
      if (!isOfVariable) entry.trace.scopeId = engine.state.scopeStack.at(-1)?.id ?? -1;
      call.admit(entry.trace, this.#limits.sampleSize);
    } else {
      entry.trace = call;
    }
  }

  #write(isFinal: boolean): void {
    const { host } = this.#parts;
    const now = this.progress();
    this.#writtenMs = host.now();
    this.#writtenClock = now.clock;
    const isWorthIt = this.#growth.hasSuspects || this.#writtenMs - this.#startMs >= WATCH_COLLECTOR_AFTER_MS;
    if (this.#gc?.forces) this.#gc.releaseTokens();
    else if (isWorthIt) this.#gc?.notice(now, this.#memory);
    this.#memory.pollCollections(!isFinal && !this.#gc?.forces);
    this.disposedUses.write();
    this.onCheck();
    this.#parts.nonTensors.checkScope(isFinal);
    this.#growth.write(this.#calls.notable, now, isFinal);
  }
}
