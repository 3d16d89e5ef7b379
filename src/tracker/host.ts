import type { Probe } from '../core/probe.js';
import type { CaptureRecord } from '../core/records.js';
import type { KernelBatch } from '../core/savings/evidence.js';
import type { Frame, Site, Stack } from '../core/source-lines.js';
import type { Engine } from '../tfjs/types.js';

/** Carries the user's line across the promises of code that is not theirs. */
export interface AsyncCallers {
  /** Returns a function that stops it. */
  start(): () => void;
  /** The stack from which the running async work was started, where that is known. */
  current(): Stack | null;
  /** The user's code is calling TF.js, perhaps from one of its callbacks. */
  noteEntry(): void;
}

/** Says whether the garbage collector has taken an object yet. */
export type IsCollected = () => boolean;

export interface Heap {
  /** Watches an object so that even a minor collection shows its loss. Without it, only a full one does. */
  watch?(object: object): IsCollected;
  /** A minor collection may clear a WeakRef too, so nothing shows that a full one has run unless it was forced. */
  clearsWeakRefsEarly?: boolean;
  /** Runs a full garbage collection. */
  collect(): void;
  /**
   * A WeakRef holds its target until the running job ends, and a training loop is one long job. This lets them go.
   * The program can notice that, so only a thorough run may call it.
   */
  releaseWeakTargets(): void;
  /** Starts to watch the program's own collections. The function stops it, and gives what outlived the latest full one. */
  watchCollections?(): () => number | null;
  /** In bytes. `resident` leaves out the JavaScript heap and its buffers. A page has no such figures. */
  read?(): { objects: number; youngObjects: number; buffers: number; resident: number };
}

/** All that the tracker needs of the platform that it runs on. */
export interface TrackerHost {
  emit(record: CaptureRecord): void;
  probe: Probe;
  /** Spend more time to find leaks. */
  thorough: boolean;
  /** Use the fast path for steps that repeat. */
  followsRepeats: boolean;
  /** Give a loop of bare ops a step for each read or animation frame, as a page's needs. */
  findsLoops?: boolean;
  /** In milliseconds, on the probe's clock. */
  now(): number;
  /** The current call stack, innermost first. The same position always gives the same object. */
  captureFrames(): Frame[];
  /** Whether a frame has been seen to resume after an `await`. */
  isAsyncFunction(frame: Frame): boolean;
  /** The user's line in an error's own stack, for an error that is seen only after that line has been left. */
  siteInStackOf(error: unknown): Site | null;
  /** Without it, TF.js's own async code is charged to the line that last called TF.js. */
  callers?: AsyncCallers;
  /** Without it, leaks are judged by counts and reads alone. */
  heap?: Heap;
  /**
   * Gives the tensors' peak in a batch of kernels, had the memory saver run it. Null where the saver is on already, or
   * cannot be used.
   */
  saverPlanFor?(engine: Engine): ((batch: KernelBatch) => number) | null;
  /** The exports of the TF.js packages that the program has loaded, where the platform can list them. */
  loadedPackages(): object[];
  /** Called once, after the tracker has turned itself off. */
  onFault(error: unknown): void;
}
