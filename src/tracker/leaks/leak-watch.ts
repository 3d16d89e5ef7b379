import type { Progress, Trait } from '../../core/leaks/evidence.js';
import type { PointRecord } from '../../core/records.js';
import { type Engine, isVariable, type Tensor } from '../../tfjs/types.js';
import { watchLayerClass } from '../hooks/tfjs-leaks.js';
import type { Entry } from '../ledger/entries.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { Tracker } from '../tracker.js';
import { Collections } from './gc-watch.js';
import { Testimony } from './growth-writer.js';
import { Buildups } from './non-tensor-growth.js';
import { Member, Source } from './watched-call.js';
import { Sources } from './watched-calls.js';

const NORMAL = { sampleSize: 32, writeEveryMs: 400 };
const THOROUGH = { sampleSize: 512, writeEveryMs: 100 };
/** Until then, a normal run with nothing growing does not pay for watching the collector. */
const WATCH_COLLECTOR_AFTER_MS = 3000;

/**
 * Gathers the evidence of leaks. A tensor is settled with its source once it has outlived every `tidy`,
 * so those that do not, which are nearly all, cost next to nothing.
 */
export class LeakWatch {
  readonly buildups: Buildups;
  /** These two bound the profiler's own memory. */
  points = 0;
  highestKind = 0;
  readonly #tracker: Tracker;
  readonly #limits: typeof NORMAL;
  readonly #sources = new Sources();
  readonly #collections: Collections;
  readonly #testimony: Testimony;
  readonly #membersByData = new WeakMap<object, Member>();
  /** The sources of the tensors that the running op is the first to read. */
  readonly #consumed: Source[] = [];
  readonly #startMs: number;
  #writtenMs: number;
  #writtenClock = 0;
  #settledClock = 0;
  #settlings = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#limits = tracker.host.thorough ? THOROUGH : NORMAL;
    this.buildups = new Buildups(tracker);
    this.#collections = new Collections(tracker, this.#sources);
    this.#testimony = new Testimony(tracker);
    this.#startMs = tracker.host.now();
    this.#writtenMs = this.#startMs;
  }

  watchEngine(engine: Engine): void {
    const { patches, host } = this.#tracker;
    patches.onUndo(host.callers.start());
    for (const method of ['read', 'readSync']) {
      patches.beside(engine, method, (_engine, args) => {
        const member = this.#membersByData.get(args[0] as object);
        member?.source.noteRead(member);
        if (method === 'read') member?.source.traits.add('async');
        return undefined;
      });
    }
  }

  watchLayerClass(prototype: object): void {
    watchLayerClass(prototype, this.#tracker);
  }

  born(entry: Entry, tensor: Tensor): void {
    const { host, calls } = this.#tracker;
    const { stack, escapes } = entry.origin;
    const known = stack.call.source;
    if (host.thorough) {
      if (!escapes && !calls.isAtRest && !known && !isVariable(tensor)) return;
    } else if (!known || known.live === 0 || !known.isClimbing) {
      return;
    }
    const source = this.#sources.of(entry);
    if (!source.picks(this.#limits.sampleSize)) return;
    const member = new Member(source, entry.born);
    entry.trace = member;
    // TF.js lists every variable, so none is ever collected.
    if (isVariable(tensor)) return;
    member.token = this.#collections.tokenOf(tensor);
    // A download names only a `dataId`, which clones share. It is taken to be of the newest.
    this.#membersByData.set(tensor.dataId, member);
  }

  /** A weight is as good as lost once its layer is. */
  noteOwner(weight: Tensor, layer: object): void {
    const trace = this.#tracker.births.entryOf(weight)?.trace;
    if (trace instanceof Member) trace.token = this.#collections.tokenOf(layer);
  }

  assigned(entry: Entry, earlier: Entry): void {
    entry.trace = earlier.trace;
    const value = entry.previousSharer?.trace;
    if (value instanceof Member) value.source.noteRead(value);
  }

  /** Takes an entry out of its source's sample, since it is to stand for later tensors too. */
  leaveSample(entry: Entry): void {
    const { trace } = entry;
    if (!(trace instanceof Member) || this.#tracker.births.isOfVariable(entry)) return;
    trace.source.members.delete(trace);
    entry.trace = trace.round === 0 ? null : trace.source;
  }

  /** The op that first reads it says what kind of expression its source is part of. */
  awaitsFirstRead({ trace }: Entry): boolean {
    return trace instanceof Member && trace.lag === -1;
  }

  read({ trace, born }: Entry): void {
    if (trace === null) return;
    if (trace instanceof Source) trace.noteUse(born);
    if (!(trace instanceof Member)) return;
    if (trace.lag === -1 && trace.round !== 0 && this.#tracker.calls.op !== null) this.#consumed.push(trace.source);
    trace.source.noteRead(trace);
  }

  /** Learns what kind of expression a source is part of, from the op that first reads its tensors. */
  opEnded(stack: KnownStack | undefined): void {
    for (let source = this.#consumed.pop(); source; source = this.#consumed.pop()) {
      const [made, used] = [source.stack.caller, stack?.caller];
      source.traits.add(made?.file === used?.file && made?.line === used?.line ? 'chained' : 'op-input');
      if (made && this.#tracker.host.isAsyncFunction(made)) source.traits.add('async');
    }
  }

  dying({ trace }: Entry, isAssign: boolean): void {
    if (trace === null || isAssign) return;
    if (trace instanceof Source) {
      trace.release();
    } else if (trace instanceof Member && trace.round !== 0) {
      trace.source.members.delete(trace);
      trace.source.release();
    }
  }

  mark(entry: Entry, trait: Trait, cause: KnownStack | null): void {
    const source = this.#sources.of(entry);
    source.traits.add(trait);
    source.causeStack ??= cause;
  }

  /** A gradient call that began at `clock` has thrown. What the tape saved is disposed only if the call succeeds. */
  noteStranded(clock: number): void {
    for (const entry of this.#tracker.ledger.bornAfter(clock)) {
      if (entry.tag.role === 'saved') this.mark(entry, 'stranded', null);
    }
  }

  /** Called where no `tidy` is running. A gradient call or an update is one piece of work, however many it runs. */
  atRest(): void {
    const { steps } = this.#tracker;
    if (steps.phase !== 'update' && steps.gradientCalls === 0) this.#settle();
  }

  beforePoint(kind: PointRecord['kind']): void {
    const { host, calls, steps, ledger } = this.#tracker;
    this.points++;
    this.highestKind = Math.max(this.highestKind, ledger.newest?.kind ?? 0);
    if (steps.phase === 'outside') calls.noteLongTidies();
    if (calls.isAtRest && calls.op === null) this.atRest();
    if (kind === 'sample' || host.now() - this.#writtenMs >= this.#limits.writeEveryMs) this.#write(false);
  }

  /** For a step that repeated the last, and left no new tensor behind. */
  beforeRepeatedPoint(isWriteDue: boolean): void {
    const now = this.#progress();
    this.points++;
    if (this.#collections.isSampleDue(now.iterations)) this.#collections.sampleMemory(now, false);
    if (isWriteDue) this.#write(false);
  }

  idle(): void {
    if (this.#tracker.ledger.clock !== this.#writtenClock) this.#write(false);
  }

  finish(): void {
    this.#settle();
    this.#write(true);
    this.buildups.finish();
  }

  /** Writes the facts of every source that has a live tensor, whether or not it grows. */
  writeAll(): void {
    this.#settle();
    this.#testimony.write(this.#sources.all, this.#progress(), true, ({ live }) => live > 0);
  }

  #progress(): Progress {
    const { ledger, recorder, calls } = this.#tracker;
    return { clock: ledger.clock, steps: recorder.steps, iterations: Math.max(recorder.steps, calls.mostRepeats) };
  }

  #settle(): void {
    const { ledger, calls, labels, origins, host, repeats } = this.#tracker;
    const since = this.#settledClock;
    this.#settledClock = ledger.clock;
    const settling = ++this.#settlings;
    let touched: Source[] | undefined;
    for (let entry = ledger.newest; entry && entry.born > since; entry = entry.previous) {
      const { trace } = entry;
      const isSettled = trace instanceof Member ? trace.round !== 0 : trace !== null;
      if (isSettled || entry.partOf || entry.origin === origins.unknown) continue;
      const source = this.#sources.of(entry);
      if (source.settling !== settling) {
        source.settling = settling;
        source.rounds++;
        source.largestBytes = 0;
        touched ??= [];
        touched.push(source);
      }
      this.#join(entry, source);
    }
    const now = this.#progress();
    let needsCollection = false;
    for (const source of touched ?? []) {
      source.endRound(now, calls.lineChanges, labels.variablesMade);
      if (source.count.highs >= 3 || source.size.highs >= 3) this.#sources.notable.add(source);
      needsCollection ||= host.thorough && this.#collections.isDueFor(source);
    }
    const needsSample = this.#collections.isSampleDue(now.iterations) && !repeats.replay;
    if (!needsCollection && !needsSample) return;
    const isCollected = host.thorough && this.#collections.force();
    if (needsSample) this.#collections.sampleMemory(now, isCollected);
  }

  #join(entry: Entry, source: Source): void {
    const { births, engine } = this.#tracker;
    source.live++;
    source.largestBytes = Math.max(source.largestBytes, entry.buffer.bytes);
    const isOfVariable = births.isOfVariable(entry);
    if (!isOfVariable) entry.origin.escapes = true;
    else source.traits.add(entry.tag.category === 'optimizer' ? 'slot' : 'variable');
    if (entry.trace instanceof Member) {
      if (!isOfVariable) entry.trace.scopeId = engine.state.scopeStack.at(-1)?.id ?? -1;
      source.admit(entry.trace, this.#limits.sampleSize);
    } else {
      entry.trace = source;
    }
  }

  #write(isFinal: boolean): void {
    const { host } = this.#tracker;
    const now = this.#progress();
    this.#writtenMs = host.now();
    this.#writtenClock = now.clock;
    const isWorthIt = this.#testimony.hasSuspects || this.#writtenMs - this.#startMs >= WATCH_COLLECTOR_AFTER_MS;
    if (host.thorough) host.heap.releaseWeakTargets();
    else if (isWorthIt) this.#collections.notice(now);
    this.buildups.checkScope(isFinal);
    this.#testimony.write(this.#sources.notable, now, isFinal);
  }
}
