import type { Progress } from '../../core/leaks/evidence.js';
import { gaugeOf, type Reading } from '../../core/reading.js';
import { MIB } from '../../core/units.js';
import type { Tracker } from '../tracker.js';
import type { Source } from './watched-call.js';
import type { Sources } from './watched-calls.js';

/** Forced collections may take this long, and then half of the time that the program itself has had. */
const FREE_COLLECTING_MS = 2000;
const FIRST_SAMPLE_AT = 4;
/** Memory is sampled each time the iterations double, and more often while it rises, to see it level off. */
const SAMPLE_SPACING = { calm: 2, rising: 1.25 };
/** Upper bounds on the profiler's own heap: a point of the timeline, which stops growing, and a stack or signature. */
const OWN_BYTES = { point: 2000, maxPoints: 2048, stack: 1500, signature: 300, kind: 700, note: 500 };

/** All that `malloc` has handed out, less JavaScript's share. Only a device that is read from `malloc` has `v8`. */
function nativeHeapOf(reading: Reading): number | null {
  const device = Object.keys(reading)
    .find((gauge) => gauge.endsWith('/v8'))
    ?.slice(0, -'/v8'.length);
  if (device === undefined) return null;
  const bytes = (name: string): number => gaugeOf(reading, device, name) ?? 0;
  return bytes('allocated') - bytes('buffers') - bytes('v8');
}

/** Learns from the garbage collector which tensors are lost, and how much memory is really held. */
export class Collections {
  readonly #tracker: Tracker;
  readonly #sources: Sources;
  /** Only tokens are referred to, since a new WeakRef holds its target until the running job ends. */
  readonly #tokens = new WeakMap<object, object>();
  readonly #startMs: number;
  /** Shows that the program's own work has brought about a full collection. */
  #canary: { token: WeakRef<object>; clock: number } | null = null;
  #spentMs = 0;
  #nextSampleAt = FIRST_SAMPLE_AT;
  #nextHeapSampleAt = FIRST_SAMPLE_AT;
  #lastHeld = Infinity;

  constructor(tracker: Tracker, sources: Sources) {
    this.#tracker = tracker;
    this.#sources = sources;
    this.#startMs = tracker.host.now();
  }

  tokenOf(holder: object): WeakRef<object> {
    const token = this.#tokens.get(holder) ?? {};
    this.#tokens.set(holder, token);
    return new WeakRef(token);
  }

  /** A growing source is checked each time that it has grown half as old again. */
  isDueFor(source: Source): boolean {
    return source.count.highs >= 4 && source.age >= 1.6 * source.roundsAtCollection && source.isClimbing;
  }

  isSampleDue(iterations: number): boolean {
    return iterations >= this.#nextSampleAt;
  }

  /** Forces a collection, if the run is thorough and can afford one. */
  force(): boolean {
    const { host, ledger } = this.#tracker;
    for (const source of this.#sources.notable) source.roundsAtCollection = source.age;
    const startMs = host.now();
    if (!host.thorough || this.#spentMs > FREE_COLLECTING_MS + (startMs - this.#startMs - this.#spentMs) / 2)
      return false;
    host.heap.releaseWeakTargets();
    host.heap.collect();
    this.#poll(ledger.clock);
    this.#spentMs += host.now() - startMs;
    return true;
  }

  /** Looks for a collection that nobody forced. One shows only after the program has yielded to the event loop. */
  notice(now: Progress): void {
    const canary = this.#canary;
    if (canary?.token.deref()) return;
    if (canary) this.#poll(canary.clock);
    if (canary && now.iterations >= this.#nextHeapSampleAt) {
      this.#nextHeapSampleAt = now.iterations * SAMPLE_SPACING.rising + 1;
      this.sampleMemory(now, true);
    }
    this.#canary = { token: new WeakRef({}), clock: now.clock };
  }

  sampleMemory(now: Progress, isCollected: boolean): void {
    const { host, ledger, engine } = this.#tracker;
    const { objects, youngObjects, buffers, resident } = host.heap.read();
    const { heldBytes } = ledger;
    const allocated = nativeHeapOf(host.probe.read('exact', heldBytes));
    // Buffers and young objects are mostly garbage, except straight after a forced collection.
    const heap = (host.thorough ? objects + buffers : objects - youngObjects) - this.#ownBytes();
    const held = Math.max(0, heap) + (allocated ?? resident) - ledger.bytes;
    const spacing = held - this.#lastHeld > MIB ? SAMPLE_SPACING.rising : SAMPLE_SPACING.calm;
    this.#lastHeld = held;
    this.#nextSampleAt = Math.max(now.iterations + 2, now.iterations * spacing);
    host.emit({
      type: 'memory',
      ...now,
      tensors: Math.max(0, engine.state.numTensors),
      tensorBytes: ledger.bytes,
      heap: isCollected ? heap : null,
      resident,
      allocated,
    });
  }

  #ownBytes(): number {
    const { origins, leaks, engine } = this.#tracker;
    // An open scope holds disposed tensors, and each of those holds the ledger's note of it.
    const listed = engine.state.scopeStack.reduce((count, { track }) => count + track.length, 0);
    return (
      Math.min(leaks.points, OWN_BYTES.maxPoints) * OWN_BYTES.point +
      listed * OWN_BYTES.note +
      origins.stacks.size * OWN_BYTES.stack +
      origins.signaturesLearnt * OWN_BYTES.signature +
      Math.min(leaks.highestKind, 8192) * OWN_BYTES.kind
    );
  }

  /** The collection could take whatever was born by `clock`. */
  #poll(clock: number): void {
    for (const source of this.#sources.notable) {
      for (const member of source.members) {
        if (!member.token) continue;
        if (member.token.deref()) {
          // The newest may only be waiting for its first use.
          member.isChecked ||= member.born <= clock && member.round < source.rounds - 1;
        } else {
          member.token = null;
          member.isChecked = true;
          member.lostAt = source.rounds;
        }
      }
    }
  }
}
