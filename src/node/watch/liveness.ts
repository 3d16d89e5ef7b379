import type { Recording } from '../../core/profile.js';
import type { ProcessState } from '../../core/watch/watched-run.js';

/** A process that has written this lately is running, wherever that is. A thinned capture is written every ten seconds. */
const LATELY_MS = 15_000;

function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Tells which processes of one run still run. Their pids mean nothing here if the run is in another container. */
export class Liveness {
  /** When each pid that was once seen here was found missing. */
  readonly #missingSince = new Map<number, number>();
  readonly #endedPids = new Set<number>();

  /** Call it for a process's main thread before its workers, which end with it. */
  stateOf({ run: { pid, threadId }, end }: Recording, writtenAtMs: number): ProcessState {
    if (end) {
      if (threadId === 0 && (end.exitCode !== null || end.signal !== null)) this.#endedPids.add(pid);
      return 'ended';
    }
    if (threadId !== 0 && this.#endedPids.has(pid)) return 'gone';
    const now = Date.now();
    const missingSince = this.#missingSince.get(pid);
    if (exists(pid)) {
      this.#missingSince.set(pid, Infinity);
      return 'running';
    }
    if (missingSince === Infinity) this.#missingSince.set(pid, now);
    // A later write shows that the pid was another process's all along.
    if (missingSince !== undefined && writtenAtMs <= missingSince) return 'gone';
    if (now - writtenAtMs < LATELY_MS) return 'running';
    return this.#missingSince.size > 0 && missingSince === undefined ? 'gone' : 'silent';
  }
}
