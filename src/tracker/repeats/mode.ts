import type { Reading } from '../../core/reading.js';
import type { FastPath, PointFacts } from '../fast-path.js';
import type { Origin } from '../stacks/origins.js';
import type { Cursor } from './cursor.js';
import { type Follower, NOT_READ } from './follower.js';
import type { Rehearsal } from './rehearsal.js';
import { Replay } from './replay.js';

/** How events are being taken: tracked, tracked and rehearsed, only checked by a follower, or replayed. */
export class Mode implements FastPath {
  rehearsal: Rehearsal | null = null;
  /** Set while events are only checked, and the ledger is behind. */
  follower: Follower | null = null;
  readonly #cursor: Cursor;
  #replay: Replay | null = null;
  #onFollowed: () => void = () => {};

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
  }

  get isReplaying(): boolean {
    return this.#replay !== null;
  }

  /** `onFollowed` is called when the following ends, before the replay. */
  follow(follower: Follower, onFollowed: () => void): void {
    this.follower = follower;
    this.#onFollowed = onFollowed;
    this.#cursor.follow(follower.pattern.events, follower.pattern.backend);
  }

  catchUp(): void {
    if (!this.follower && !this.rehearsal) return;
    if (this.follower) this.#runReplay(this.follower);
    this.rehearsal = null;
    this.#cursor.forgetBirths();
  }

  replayedOrigin(): Origin | null {
    return this.#replay?.origin ?? null;
  }

  replayedReading(): Reading {
    return this.#replay?.recall() ?? NOT_READ;
  }

  noteOrigin(origin: Origin): void {
    this.rehearsal?.noteOrigin(origin);
  }

  noteReading(reading: Reading): void {
    this.rehearsal?.noteReading(reading);
  }

  beforePoint(): boolean {
    if (!this.rehearsal?.mayBeSteady()) return false;
    this.rehearsal.inferSurvivors();
    return true;
  }

  afterPoint(point: PointFacts<Reading>): void {
    if (this.rehearsal) this.rehearsal.point = point;
  }

  #runReplay(follower: Follower): void {
    const passed = this.#cursor.at;
    this.#cursor.halt();
    this.follower = null;
    this.#onFollowed();
    // The callback holds the pattern, and so layers that the program may go on to drop.
    this.#onFollowed = () => {};
    this.#replay = new Replay(follower);
    this.#replay.run(passed);
    this.#replay = null;
  }
}
