import type { Profile } from './profile.js';
import type { CaptureRecord } from './records.js';

/** One output of a run. It takes the records, or the profile that they come to, or both. */
export interface Sink {
  /** Gets each record, in order. The tracker may go on to change the object, so a sink keeps none. */
  add?(record: CaptureRecord): void;
  /** Puts the records so far where they outlast a kill. It is called a few times a second, and after a rare record. */
  flush?(): void;
  /** Gets the profile so far, at most once a second, and less often where the sinks are slow. */
  refresh?(profile: Profile): void;
  /** Gets the whole profile, once. */
  finish?(profile: Profile): void;
}
