import type { Progress } from '../../core/leaks/evidence.js';
import { gaugeOf, type Reading } from '../../core/reading.js';
import { MIB } from '../../core/units.js';
import type { Engine } from '../../tfjs/types.js';
import type { Heap, IsCollected, TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origins } from '../stacks/origins.js';
import type { WatchedCall } from './watched-call.js';
import type { WatchedCalls } from './watched-calls.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  origins: Origins;
  ledger: Ledger;
}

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
export class GcWatch {
  readonly #parts: Parts;
  readonly #heap: Heap;
  readonly #calls: WatchedCalls;
  /** Only tokens are referred to, since a new WeakRef holds its target until the running job ends. */
  readonly #tokens = new WeakMap<object, object>();
  readonly #startMs: number;
  /** Shows that the program's own work has brought about a full collection. */
  #canary: { token: WeakRef<object>; clock: number } | null = null;
  #spentMs = 0;
  #nextSampleAt = FIRST_SAMPLE_AT;
  #nextHeapSampleAt = FIRST_SAMPLE_AT;
  #lastHeld = Infinity;
  /** These two bound the profiler's own memory. */
  #points = 0;
  #highestKind = 0;

  constructor(parts: Parts, heap: Heap, calls: WatchedCalls) {
    this.#heap = heap;
    this.#parts = parts;
    this.#calls = calls;
    this.#startMs = parts.host.now();
  }

  notePoint(): void {
    this.#points++;
    this.#highestKind = Math.max(this.#highestKind, this.#parts.ledger.newest?.kind ?? 0);
  }

  watch(holder: object): IsCollected {
    if (this.#heap.watch) return this.#heap.watch(holder);
    const token = this.#tokens.get(holder) ?? {};
    this.#tokens.set(holder, token);
    const ref = new WeakRef(token);
    return () => ref.deref() === undefined;
  }

  /** A growing call is checked each time that it has grown half as old again. */
  isDueFor(call: WatchedCall): boolean {
    return call.count.highs >= 4 && call.age >= 1.6 * call.roundsAtCollection && call.isClimbing;
  }

  /** Lets the program's own collections take lost tensors, in a loop that never yields too. */
  releaseTokens(): void {
    this.#heap.releaseWeakTargets();
  }

  isSampleDue(iterations: number): boolean {
    return this.#heap.read !== undefined && iterations >= this.#nextSampleAt;
  }

  /** Forces a collection, if the run is thorough and can afford one. */
  force(): boolean {
    const { host, ledger } = this.#parts;
    for (const call of this.#calls.notable) call.roundsAtCollection = call.age;
    const startMs = host.now();
    if (!host.thorough || this.#spentMs > FREE_COLLECTING_MS + (startMs - this.#startMs - this.#spentMs) / 2)
      return false;
    this.#heap.releaseWeakTargets();
    this.#heap.collect();
    this.#poll(ledger.clock);
    this.#spentMs += host.now() - startMs;
    return true;
  }

  /** Looks at what the program's own collections have taken. Only a full one shows that the rest is still held. */
  notice(now: Progress): void {
    const canary = this.#canary;
    const wasFull = canary !== null && !canary.token.deref();
    this.#poll(wasFull ? canary.clock : -1);
    if (canary && !wasFull) return;
    if (canary && now.iterations >= this.#nextHeapSampleAt) {
      this.#nextHeapSampleAt = now.iterations * SAMPLE_SPACING.rising + 1;
      this.sampleMemory(now, true);
    }
    this.#canary = { token: new WeakRef({}), clock: now.clock };
  }

  sampleMemory(now: Progress, isCollected: boolean): void {
    const { host, ledger, engine } = this.#parts;
    if (!this.#heap.read) return;
    const { objects, youngObjects, buffers, resident } = this.#heap.read();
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
    const { origins, engine } = this.#parts;
    // An open scope holds disposed tensors, and each of those holds the ledger's note of it.
    const listed = engine.state.scopeStack.reduce((count, { track }) => count + track.length, 0);
    return (
      Math.min(this.#points, OWN_BYTES.maxPoints) * OWN_BYTES.point +
      listed * OWN_BYTES.note +
      origins.stacks.size * OWN_BYTES.stack +
      origins.signaturesLearnt * OWN_BYTES.signature +
      Math.min(this.#highestKind, 8192) * OWN_BYTES.kind
    );
  }

  /** A full collection has had the chance to take whatever was born by `clock`. */
  #poll(clock: number): void {
    for (const call of this.#calls.notable) {
      for (const sampled of call.sampled) {
        if (!sampled.isCollected) continue;
        if (!sampled.isCollected()) {
          // The newest may only be waiting for its first use.
          sampled.isChecked ||= sampled.born <= clock && sampled.round < call.rounds - 1;
        } else {
          sampled.isCollected = null;
          sampled.isChecked = true;
          sampled.lostAt = call.rounds;
        }
      }
    }
  }
}
