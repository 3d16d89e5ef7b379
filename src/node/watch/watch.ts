import { setTimeout } from 'node:timers/promises';
import { newsOf } from '../../../reporters/leaks/news.js';
import { messageOf } from '../../core/input-error.js';
import type { WatchedRun } from '../../core/watch/watched-run.js';
import type { RunPlace } from '../output/run-folder.js';
import { say } from '../say.js';
import { isLoopback } from './host-names.js';
import { RunFollower } from './run-follower.js';
import { type Listening, WatchServer } from './server.js';

const LOOK_EVERY_MS = 500;
/** Following takes at most one part in this many of a core, however many processes the run has. */
const LOOK_SHARE = 20;
const LONGEST_WAIT_MS = 5000;
const SLOW_START_MS = 3000;
/** Longer than an open page waits between two requests. */
const PAGE_POLLS_WITHIN_MS = 2000;

/** Follows a run from outside it, serves its page and its metrics, and says on standard error what it finds. */
export class Watch {
  readonly #follower: RunFollower;
  readonly #server: WatchServer;
  readonly #stopping = new AbortController();
  /** Requests wait for the first reading, so that none is given the figures of a long capture's start. */
  #run: Promise<WatchedRun>;
  readonly #said = new Set<string>();

  /** `locate` says which run is to be followed just now. */
  constructor(folder: string, locate: () => RunPlace | null, listening: Listening) {
    this.#follower = new RunFollower(folder, locate);
    this.#server = new WatchServer(listening, () => this.#run);
    this.#run = Promise.resolve({ folder, processes: [], notices: [] });
  }

  /** Returns the page's address. Throws an InputError where it cannot listen. */
  async start(): Promise<string> {
    const address = await this.#server.listen();
    if (!isLoopback(this.#server.address)) {
      say(
        `listening on ${this.#server.address}: whoever can reach it sees tensors' names and source paths, with no password.`,
      );
    }
    void this.#follow();
    return address;
  }

  /** Closes, once a page that is open has had the time to fetch how the run ended. */
  async finish(): Promise<void> {
    const hasReader = performance.now() - this.#server.polledAtMs < PAGE_POLLS_WITHIN_MS;
    if (hasReader) await setTimeout(LOOK_EVERY_MS + PAGE_POLLS_WITHIN_MS);
    this.close();
  }

  close(): void {
    this.#stopping.abort();
    this.#server.close();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stopping;
    try {
      this.#run = this.#follower.catchUp();
      const isSlow = await Promise.race([this.#run.then(() => false), setTimeout(SLOW_START_MS, true, { ref: false })]);
      if (isSlow) say('reading a long capture from its start. The page and /metrics will answer once that is done.');
      for (let since: NodeJS.CpuUsage | undefined; ; ) {
        this.#tell(await this.#run);
        const cpuMs = since ? process.cpuUsage(since).user / 1000 : 0;
        await setTimeout(Math.min(LONGEST_WAIT_MS, Math.max(LOOK_EVERY_MS, LOOK_SHARE * cpuMs)), null, { signal });
        since = process.cpuUsage();
        this.#run = Promise.resolve(await this.#follower.catchUp());
      }
    } catch (error) {
      if (signal.aborted) return;
      // Old figures must not pass for new ones, so every request fails from here on.
      this.#run = Promise.reject(error);
      this.#run.catch(() => say(`watching has stopped, by a fault in tfjs-memlab (${messageOf(error)})`));
    }
  }

  #tell(run: WatchedRun): void {
    for (const [key, sentence] of newsOf(run)) {
      if (!this.#said.has(key)) say(sentence);
      this.#said.add(key);
    }
  }
}
