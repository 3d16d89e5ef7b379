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
  readonly #hasExited = new Map<number, boolean>();

  /** Call it for a process's main thread before its workers, which end with it. */
  stateOf({ run: { pid, threadId, page }, end }: Recording, writtenAtMs: number): ProcessState {
    // All that a browser shows has the pid of the command, and `stop()` ends a capture while its process goes on.
    const hasExited = !page && end !== null && (end.exitCode ?? end.signal) !== null;
    if (threadId === 0) this.#hasExited.set(pid, hasExited);
    if (end) return 'ended';
    if (this.#hasExited.get(pid)) return 'gone';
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
