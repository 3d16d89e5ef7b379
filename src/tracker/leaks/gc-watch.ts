import type { Progress } from '../../core/leaks/evidence.js';
import type { Heap, IsCollected, TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import { rawStack } from '../stacks/stack-reader.js';
import { type MemorySampler, SAMPLE_SPACING } from './memory-sampler.js';
import type { WatchedCall } from './watched-call.js';
import type { WatchedCalls } from './watched-calls.js';

interface Parts {
  host: TrackerHost;
  ledger: Ledger;
}

/** Forced collections may take this long, and then half of the time that the program itself has had. */
const FREE_COLLECTING_MS = 2000;
/** Fewer live tensors than this are no backlog, whatever frees them. */
const LEAST_BACKLOG = 64;

/** Learns from the garbage collector which tensors are lost. */
export class GcWatch {
  /** A thorough run forces collections, unless the program's own clean-up depends on them. */
  forces: boolean;
  readonly #parts: Parts;
  readonly #heap: Heap;
  readonly #calls: WatchedCalls;
  /** Only tokens are referred to, since a new WeakRef holds its target until the running job ends. */
  readonly #tokens = new WeakMap<object, object>();
  readonly #startMs: number;
  /** Shows that the program's own work has brought about a full collection. */
  #canary: { token: WeakRef<object>; clock: number } | null = null;
  /** The calls for which it is known whether a finalizer frees their tensors. */
  readonly #released = new WeakSet<WatchedCall>();
  #spentMs = 0;
  #nextHeapSampleAt = 4;

  constructor(parts: Parts, heap: Heap, calls: WatchedCalls) {
    this.#heap = heap;
    this.#parts = parts;
    this.#calls = calls;
    this.forces = parts.host.thorough;
    this.#startMs = parts.host.now();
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
    // A program makes few optimizers, so their loss is looked for sooner.
    return (
      call.count.highs >= (call.traits.has('slot') ? 2 : 4) &&
      call.age >= 1.6 * call.roundsAtCollection &&
      call.isClimbing
    );
  }

  /** One of a call's tensors is being disposed. V8 runs finalizers from a function of its own, which the stack shows. */
  noteRelease(call: WatchedCall): void {
    if (call.live < LEAST_BACKLOG || this.#released.has(call)) return;
    this.#released.add(call);
    if (String(rawStack().at(-1)).includes('cleanupSome')) call.traits.add('finalized');
  }

  /** Lets the program's own collections take lost tensors, in a loop that never yields too. */
  releaseTokens(): void {
    this.#heap.releaseWeakTargets();
  }

  /** Forces a collection, if the run may and can afford one. */
  force(): boolean {
    const { host, ledger } = this.#parts;
    for (const call of this.#calls.notable) call.roundsAtCollection = call.age;
    const startMs = host.now();
    if (!this.forces || this.#spentMs > FREE_COLLECTING_MS + (startMs - this.#startMs - this.#spentMs) / 2)
      return false;
    this.#heap.releaseWeakTargets();
    this.#heap.collect();
    this.#poll(ledger.clock);
    this.#spentMs += host.now() - startMs;
    return true;
  }

  /** Looks at what the program's own collections have taken. Only a full one shows that the rest is still held. */
  notice(now: Progress, memory: MemorySampler): void {
    const canary = this.#canary;
    const wasFull = canary !== null && !canary.token.deref();
    this.#poll(wasFull && !this.#heap.clearsWeakRefsEarly ? canary.clock : -1);
    if (canary && !wasFull) return;
    if (canary && now.iterations >= this.#nextHeapSampleAt) {
      this.#nextHeapSampleAt = now.iterations * SAMPLE_SPACING.rising + 1;
      memory.sample(now, 'seen');
    }
    this.#canary = { token: new WeakRef({}), clock: now.clock };
  }

  /** A full collection has had the chance to take whatever was born by `clock`. */
  #poll(clock: number): void {
    for (const call of this.#calls.notable) {
      for (const sampled of call.sampled) {
        if (!sampled.isCollected) continue;
        if (!sampled.isCollected()) {
          // The newest may only be waiting for its first use.
          sampled.wasHeld ||= sampled.born <= clock && sampled.round < call.rounds - 1;
          sampled.isChecked ||= sampled.wasHeld;
        } else {
          sampled.isCollected = null;
          sampled.isChecked = true;
          sampled.lostAt = call.rounds;
          if (call.traits.has('slot'))
            call.abandonedAt = Math.min(call.abandonedAt, call.rounds - Number(sampled.round < call.rounds));
        }
      }
    }
  }
}
