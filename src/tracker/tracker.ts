import type { CategoryBytes } from '../core/categories.js';
import { isReservedLabel } from '../core/kept-snapshots.js';
import { formatCount } from '../core/units.js';
import type { Engine, Tensor } from '../tfjs/types.js';
import { addListener, type Listener } from './activity/listener.js';
import type { ActivityState } from './activity/state.js';
import { assemble, type Parts } from './assemble.js';
import type { BytesOf } from './buffers/buffers.js';
import type { TrackerHost } from './host.js';
import type { Entry } from './ledger/entries.js';
import type { EventType } from './repeats/handlers.js';

export interface Totals {
  /** The ledger's clock, which ticks at each birth and death. */
  clock: number;
  bytes: number;
  categories: Readonly<CategoryBytes>;
  peakBytes: number;
  /** Above what the tensors came to when tracking began: now, and at the most. */
  risenBytes: number;
  highestRise: number;
  /** The steps that took the fast path. */
  followedSteps: number;
}

/** A tensor that was born while tracking. `died` is 0 while it lives, and `kind` is its id in the capture. */
export type Survivor = Readonly<Pick<Entry, 'id' | 'died' | 'kind'>>;

/** Watches one TF.js engine and tells its host what it sees. No fault in it reaches the program. */
export class Tracker {
  readonly engine: Engine;
  readonly host: TrackerHost;
  readonly #parts: Parts;
  readonly #tensorsBefore: number;
  readonly #stepMarked: EventType<[]>;
  #hasEnded = false;

  /** Starts tracking. The engine may still be loading. */
  constructor(engine: Engine, host: TrackerHost) {
    this.engine = engine;
    this.host = host;
    this.#tensorsBefore = engine.state.numTensors;
    this.#parts = assemble(engine, host, (error) => {
      this.abort();
      host.onFault(error);
    });
    const { handlers, steps, patches, hooks } = this.#parts;
    this.#stepMarked = handlers.define(() => steps.mark());
    patches.runSafely(() => hooks.install());
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** Steps are taking the fast path. */
  get isRepeating(): boolean {
    return this.#parts.feed.expected !== undefined;
  }

  /** For a listener: what the program is doing. */
  get activity(): Readonly<Pick<ActivityState, 'steps' | 'phase'>> {
    return this.#parts.state;
  }

  totals(): Totals {
    const { patches, fastPath, ledger, lifetimes, repeats } = this.#parts;
    patches.runSafely(() => fastPath.catchUp());
    const { clock, bytes, categories, peakBytes } = ledger;
    const { highestRise, adopted } = lifetimes;
    const { followedSteps } = repeats;
    return { clock, bytes, categories, peakBytes, risenBytes: bytes - adopted.bytes, highestRise, followedSteps };
  }

  listen(listener: Listener): void {
    addListener(this.#parts.listeners, listener);
  }

  /** Counts new buffers at other sizes than their true ones, for a what-if. */
  countBytesAs(bytesOf: BytesOf): void {
    this.#parts.buffers.bytesOf = bytesOf;
  }

  /** Takes in a model and tensors that are older than the tracker, without waiting for an op to use them. */
  adopt({ model, tensors = [] }: { model?: object; tensors?: Tensor[] }): void {
    this.#run(({ hooks, lifetimes }) => {
      if (model) hooks.hookModel(model);
      for (const tensor of tensors) lifetimes.entryOf(tensor);
    });
  }

  markStep(): void {
    this.#parts.feed.send(this.#stepMarked, null);
  }

  /** Ends a step whose work is done, without waiting for a sign of other work. */
  settleStep(): void {
    this.#run(({ steps }) => steps.end());
  }

  snapshot(label: string): void {
    this.settleStep();
    this.#run(({ recorder }) => recorder.snapshot(isReservedLabel(label) ? `named:${label}` : label));
  }

  nameTensor(tensor: Tensor, name: string): void {
    this.#run(({ lifetimes }) => lifetimes.label(tensor, { name }));
  }

  /** Whether a tensor is a trainable weight whose gradient has never been taken. */
  isUntrained(tensor: Tensor): boolean {
    const entry = this.#run(({ lifetimes }) => lifetimes.entryOf(tensor));
    return (
      entry?.tag.category === 'parameter' && entry.tag.role === 'trainable' && !this.#parts.labels.hasGradient(entry)
    );
  }

  /** The live tensors that were born after a time on the ledger's clock. */
  survivorsSince(clock: number): Survivor[] {
    const born = this.#run(({ ledger }) => [...ledger.bornAfter(clock)]) ?? [];
    return born.filter((entry) => entry.origin !== this.#parts.origins.unknown && !entry.partOf);
  }

  /** Writes each live tensor's kind, and the evidence on every call that has one, whether or not it grows. */
  explain(): void {
    this.#run(({ recorder, leaks }) => {
      recorder.snapshot('leaked');
      leaks.writeAll();
    });
  }

  /** An error has ended the program. It is recorded if it is a failed allocation that no hook saw. */
  noteUncaught(error: unknown): void {
    this.#run(({ failures }) => failures.uncaught(error));
  }

  /** Writes all that is known so far. */
  flush(): void {
    this.#run(({ recorder }) => recorder.flush());
  }

  /** For a timer: writes what a program that has gone idle did last. Says whether it is still repeating its steps. */
  idle(): boolean {
    const { patches, repeats, steps, recorder, leaks } = this.#parts;
    const isRepeating = patches.runSafely(() => {
      const wasRepeating = this.isRepeating;
      if (repeats.isBusy()) return wasRepeating;
      // A step that was replayed only now seems to have finished its work just now.
      if (wasRepeating) steps.end();
      else steps.endIfIdle();
      if (steps.done === null) recorder.flush();
      leaks.idle();
      return false;
    });
    return isRepeating ?? false;
  }

  /** Looks away until the function that it returns is called. Only for sync work that leaves no tensor behind. */
  pause(): () => void {
    const { patches } = this.#parts;
    if (!this.#run(() => true)) return () => {};
    patches.active = false;
    return () => {
      patches.active = !this.#hasEnded;
    };
  }

  /** Writes the last records, and goes on tracking. It is for when the end may come with no further notice. */
  checkpoint(): void {
    this.#run(({ steps, listeners, recorder, leaks }) => {
      steps.end();
      listeners.finishing();
      recorder.finish();
      leaks.finish();
    });
  }

  /** Writes the last records, and takes every hook off. */
  stop(): void {
    this.checkpoint();
    this.#run(({ lifetimes }) => {
      const unseen = this.#tensorsBefore - lifetimes.adopted.tensors;
      if (unseen <= 0) return;
      const message = `Tracking began late: the figures leave out ${formatCount(unseen, 'older tensor')} that no op has used since.`;
      this.host.emit({ type: 'warning', message });
    });
    this.abort();
  }

  /** Takes every hook off, and writes nothing more. */
  abort(): void {
    this.#hasEnded = true;
    this.#parts.patches.undo();
  }

  #run<Result>(work: (parts: Parts) => Result): Result | undefined {
    return this.#parts.patches.runSynced(() => work(this.#parts));
  }
}
