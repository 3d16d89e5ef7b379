// A run as `watch` sees it at one moment.
import type { Profile, Recording } from '../profile.js';

/**
 * `gone`: it stopped without recording its end. `silent`: it is not among this machine's processes and has written
 * nothing lately, so it is idle in another container or was killed. `unreadable`: its capture can no longer be followed.
 */
export const PROCESS_STATES = ['running', 'ended', 'gone', 'silent', 'unreadable'] as const;
export type ProcessState = (typeof PROCESS_STATES)[number];

export interface WatchedProcess {
  /** Tells it from the run's other processes and workers, in an address. */
  id: string;
  state: ProcessState;
  profile: Profile & { recording: Recording };
  /** When its capture was last written, in milliseconds since 1970. */
  writtenAtMs: number;
}

export interface WatchedRun {
  /** As the user named it. */
  folder: string;
  /** The first to make a tensor comes first. */
  processes: WatchedProcess[];
  /** What has happened to the files, in sentences. */
  notices: string[];
}

export function mayBeRunning({ state }: WatchedProcess): boolean {
  return state === 'running' || state === 'silent';
}

/** `process 4120`, `worker 2 of process 4120`. In a browser: `page`, `frame`, `worker 2`. */
export function processName({ profile }: WatchedProcess): string {
  const { pid, threadId, page } = profile.recording.run;
  if (page) return threadId === 0 ? page.context : `worker ${threadId}`;
  return `${threadId === 0 ? '' : `worker ${threadId} of `}process ${pid}`;
}
