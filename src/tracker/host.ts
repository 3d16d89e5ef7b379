import type { Probe } from '../core/probe.js';
import type { CaptureRecord } from '../core/records.js';
import type { Frame } from '../core/source-lines.js';

/** All that the tracker needs of the platform that it runs on. */
export interface TrackerHost {
  emit(record: CaptureRecord): void;
  probe: Probe;
  /** Spend more time to find leaks. */
  thorough: boolean;
  /** In milliseconds, from any start. */
  now(): number;
  /** The current call stack, innermost first. The same position always gives the same object. */
  captureFrames(): Frame[];
  /** The exports of the TF.js packages that the program has loaded, where the platform can list them. */
  loadedPackages(): object[];
  /** Called once, after the tracker has turned itself off. */
  onFault(error: unknown): void;
}
