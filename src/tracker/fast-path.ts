import type { Reading } from '../core/reading.js';
import type { PointRecord } from '../core/records.js';
import type { Origin } from './stacks/origins.js';

/** What a point of the timeline is made from. `Read` is a reading, or what stands for one. */
export interface PointFacts<Read> extends Pick<PointRecord, 'kind' | 'peak'> {
  reading: Read;
  atPeak: Read | null;
  forward: { tensorBytes: number; reading: Read } | null;
  backward: { tensorBytes: number; reading: Read } | null;
}

/**
 * All that the tracker's lower folders know of `repeats/`, which lets a step that repeats the last skip the ledger.
 * Where such a step turns out to differ, its events so far are replayed, late, and so get the stacks and the readings
 * of their own time.
 */
export interface FastPath {
  /** Brings the ledger up to date, and keeps the step under way from becoming a pattern. */
  catchUp(): void;
  /** Past events are being tracked, so a stack or a reading that was taken now would not be theirs. */
  readonly isReplaying: boolean;
  /** While replaying: the origin of the event under way, and the next of the readings. */
  replayedOrigin(): Origin | null;
  replayedReading(): Reading;
  /** Otherwise: what was found, for later steps to use. */
  noteOrigin(origin: Origin): void;
  noteReading(reading: Reading): void;
  /** Called as a point is about to be written. Says whether later steps may repeat this one. */
  beforePoint(): boolean;
  afterPoint(point: PointFacts<Reading>): void;
}
