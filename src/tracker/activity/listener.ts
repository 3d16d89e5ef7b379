import type { PointRecord, StepType } from '../../core/records.js';
import type { RunTotals } from '../../tfjs/deferral.js';
import type { Backend, KernelCall, Tensor } from '../../tfjs/types.js';
import type { Entry } from '../ledger/entries.js';
import type { KnownStack } from '../stacks/stack-table.js';

/**
 * What the tracker tells its listeners. A step on the fast path tells only `read` of older tensors, `downloaded`,
 * failures and `stepRepeated`. Other events may be told late, so a listener goes by its arguments and the activity's
 * state, and not by TF.js's. It must keep no tensor.
 */
export interface Listeners {
  backendStarted(backend: Backend, device: string): void;
  /** `tensor` is null for a birth that is told late. `addedBytes` is 0 for a tensor on a buffer that it shares. */
  born(entry: Entry, tensor: Tensor | null, addedBytes: number): void;
  /** A variable has a new value, and so a new entry. */
  assigned(entry: Entry, earlier: Entry): void;
  /** A kernel takes the tensor as an input. */
  read(entry: Entry): void;
  /** The program asks for some data's values. */
  downloaded(dataId: object, isAsync: boolean): void;
  kept(entry: Entry): void;
  /** Some tensor is about to die. Its memory is still held, so a reading taken now counts it. */
  beforeDeath(): void;
  /** `isAssign` is true for a variable that is only giving up its old value. */
  dying(entry: Entry, isAssign: boolean): void;
  kernelEnded(call: KernelCall, result: unknown): void;
  kernelFailed(error: unknown, call: KernelCall): void;
  /** The memory saver has put a kernel off, or has run some that it had. Their ops end a second time as they run. */
  kernelDeferred(): void;
  deferredRunEnded(totals: RunTotals): void;
  /** An error is leaving a scope, which has yet to free its tensors. */
  scopeFailed(error: unknown): void;
  /** An outermost op has ended. `peakBytes` is the most that the tensors came to while it ran. */
  opEnded(op: string, stack: KnownStack | undefined, peakBytes: number): void;
  /** Follows each `opEnded`. Timers starve in a training loop, so this is where to do what is due by the clock. */
  betweenOps(isOutsideEveryScope: boolean): void;
  /** No `tidy` is running that will soon clean up. */
  atRest(): void;
  layerEnded(layer: string | null): void;
  /** An outermost gradient call or prediction is about to begin, and any finished step has ended. */
  passBeginning(trains: boolean): void;
  phaseEnded(phase: 'forward' | 'backward'): void;
  /** A gradient call that began at this time on the ledger's clock has thrown. */
  gradientsFailed(clock: number): void;
  /** A step is about to begin or to end. The step's number and the tensors' labels are still as they were. */
  atStepEdge(): void;
  firstStepBegan(): void;
  stepEnded(kind: StepType): void;
  /** The recorder is about to write a point of the timeline. */
  beforePoint(kind: PointRecord['kind']): void;
  /** A step on the fast path has ended. `isWriteDue` says that the recorder is writing its totals too. */
  stepRepeated(isWriteDue: boolean): void;
  /** The last records are about to be written. After a checkpoint, the run may yet go on. */
  finishing(): void;
}

export type Listener = Partial<Listeners>;

type Tell = (first?: unknown, second?: unknown, third?: unknown) => void;

function ignore(): void {}

export function noListeners(): Listeners {
  return {
    backendStarted: ignore,
    born: ignore,
    assigned: ignore,
    read: ignore,
    downloaded: ignore,
    kept: ignore,
    beforeDeath: ignore,
    dying: ignore,
    kernelEnded: ignore,
    kernelFailed: ignore,
    kernelDeferred: ignore,
    deferredRunEnded: ignore,
    scopeFailed: ignore,
    opEnded: ignore,
    betweenOps: ignore,
    atRest: ignore,
    layerEnded: ignore,
    passBeginning: ignore,
    phaseEnded: ignore,
    gradientsFailed: ignore,
    atStepEdge: ignore,
    firstStepBegan: ignore,
    stepEnded: ignore,
    beforePoint: ignore,
    stepRepeated: ignore,
    finishing: ignore,
  };
}

function inTurn(earlier: Tell, later: Tell): Tell {
  return (first, second, third) => {
    earlier(first, second, third);
    later(first, second, third);
  };
}

/** Some events come for every tensor, so each is a plain call to just those that have a method for it, oldest first. */
export function addListener(listeners: Listeners, listener: Listener): void {
  const tells = listeners as Record<keyof Listeners, Tell>;
  for (const event of Object.keys(tells) as (keyof Listeners)[]) {
    const tell = (listener[event] as Tell | undefined)?.bind(listener);
    if (tell) tells[event] = tells[event] === ignore ? tell : inTurn(tells[event], tell);
  }
}
