// What the memory saver and a tracker know of each other. They meet on the engine, so either may start first, and they
// may come from two copies of this package.
import type { Engine, KernelCall, Tensor } from './types.js';

/** The `dataId` of a tensor whose kernel has yet to run. */
export interface StandInId {
  /** The buffer to come. Stand-ins that will share one have the same object here. */
  readonly standsFor: object;
}

export function isStandIn(dataId: object): dataId is StandInId {
  return 'standsFor' in dataId;
}

/** What one run of deferred kernels did. Work is in the planner's estimate, of about a nanosecond a unit. */
export interface RunTotals {
  kernels: number;
  repeatedKernels: number;
  work: number;
  repeatedWork: number;
  planningMs: number;
}

/** Hears of the saver's work. A `Note` is whatever the watcher wants back of the moment when a kernel was called. */
export interface DeferralWatcher<Note = unknown> {
  deferred(): Note;
  /** The next tensor is the saver's clone of this one. */
  willHold(tensor: Tensor): void;
  runBegan(): void;
  /** `makes` has the `standsFor` of each output. */
  kernelBegan(note: Note | undefined, makes: readonly object[]): void;
  kernelFailed(error: unknown, call: KernelCall): void;
  kernelEnded(outputs: readonly Tensor[]): void;
  /** A tensor that was on a stand-in now has its real `dataId`. */
  settled(tensor: Tensor): void;
  runEnded(totals: RunTotals): void;
}

export interface RunningSaver {
  recompute: number;
  /** Some kernel is waiting to run. */
  readonly hasPending: boolean;
  /** About how much more the program would hold now without the saver. */
  readonly sparedBytes: number;
  runWaiting(): void;
  stop(): void;
}

export interface Deferral {
  /** Null while no saver runs. */
  saver: RunningSaver | null;
  /** Replaced and never changed, since each deferred call keeps the list that its notes are from. */
  watchers: readonly DeferralWatcher[];
}

const DEFERRAL = Symbol.for('tfjs-memlab.deferral');
const deferrals: WeakMap<Engine, Deferral> = Reflect.get(globalThis, DEFERRAL) ?? new WeakMap();
Object.defineProperty(globalThis, DEFERRAL, { value: deferrals });

export function deferralOf(engine: Engine): Deferral {
  const deferral = deferrals.get(engine) ?? { saver: null, watchers: [] };
  deferrals.set(engine, deferral);
  return deferral;
}
