import { statSync } from 'node:fs';
import path from 'node:path';
import { shortPath } from '../../core/source-lines.js';
import type { WatchedProcess, WatchedRun } from '../../core/watch/watched-run.js';
import { attempt } from '../../probes/attempt.js';
import { capturesOf, type RunPlace } from '../output/run-folder.js';
import { CaptureFollower, identityOf } from './capture-follower.js';
import { Liveness } from './liveness.js';

/** A capture is missing for a moment while it moves, and its last line is not whole while that is written. */
const SETTLE_MS = 1500;

interface Followed {
  follower: CaptureFollower;
  id: string;
  /** When it was first found missing. Null while it is there. */
  missedAtMs: number | null;
}

/** Follows the captures of all of a run's processes and workers, as they appear, grow and move. */
export class RunFollower {
  readonly #folder: string;
  readonly #locate: () => RunPlace | null;
  #place: RunPlace | null = null;
  #captures = new Map<string, Followed>();
  #liveness = new Liveness();
  #replaced: string | null = null;

  /** `locate` says which run is to be followed just now. When it names another, that one takes over. */
  constructor(folder: string, locate: () => RunPlace | null) {
    this.#folder = folder;
    this.#locate = locate;
  }

  /** Reads all that has been written since the last call. */
  async catchUp(): Promise<WatchedRun> {
    const place = this.#locate() ?? this.#place;
    if (this.#place && place?.runId !== this.#place.runId) {
      this.#replaced = `The capture was replaced: run ${this.#place.runId} made way for ${place?.runId}, which is followed now.`;
      [this.#captures, this.#liveness] = [new Map(), new Liveness()];
    }
    this.#place = place;
    const present = this.#find(place ? capturesOf(place) : []);
    for (const followed of this.#captures.values()) {
      followed.missedAtMs = present.has(followed) ? null : (followed.missedAtMs ?? Date.now());
      if (followed.missedAtMs === null) await followed.follower.catchUp();
      else if (Date.now() - followed.missedAtMs > SETTLE_MS) followed.follower.lose();
    }
    const all = [...this.#captures.values()];
    return {
      folder: this.#folder,
      processes: all.flatMap((followed) => this.#processOf(followed)),
      notices: [this.#replaced ?? [], ...all.map(({ follower }) => this.#noticesOf(follower))].flat(),
    };
  }

  #find(captures: string[]): Set<Followed> {
    const present = new Set<Followed>();
    for (const capture of captures) {
      // One that stays without a whole first record is followed all the same, so that its reader says what is wrong.
      const isSettled = (): boolean => Date.now() - (attempt(() => statSync(capture).mtimeMs) ?? Infinity) > SETTLE_MS;
      const identity = identityOf(capture) ?? (isSettled() ? capture : null);
      if (identity === null) continue;
      const id = `${this.#place?.runId}.${this.#captures.size + 1}`;
      const followed = this.#captures.get(identity) ?? { follower: new CaptureFollower(capture), id, missedAtMs: null };
      // A capture that is being moved lies in two places, and only the one that we know is sure to be whole.
      const known = followed.follower.path;
      if (known !== capture && identityOf(known) !== identity) followed.follower.path = capture;
      this.#captures.set(identity, followed);
      present.add(followed);
    }
    return present;
  }

  #processOf({ follower, id }: Followed): WatchedProcess | [] {
    const { writtenAtMs, fault } = follower;
    const profile = follower.profile();
    const { recording } = profile;
    if (!recording || recording.run.runId === '') return [];
    const state = this.#liveness.stateOf(recording, writtenAtMs);
    const isLost = fault !== null && state !== 'ended';
    return { id, state: isLost ? 'unreadable' : state, profile: profile as WatchedProcess['profile'], writtenAtMs };
  }

  #noticesOf({ path: capture, mishap, fault, cutWarning, writtenAtMs }: CaptureFollower): string[] {
    const cut = Date.now() - writtenAtMs > SETTLE_MS ? cutWarning : null;
    const name = shortPath(path.resolve(capture), process.cwd());
    return [mishap, fault ?? cut].flatMap((notice) => (notice === null ? [] : `${name}: ${notice}`));
  }
}
