import { isMainThread, threadId } from 'node:worker_threads';
import type { Profile } from '../../core/profile.js';
import type { CaptureRecord } from '../../core/records.js';
import { ProfileReducer } from '../../core/reducer.js';
import { load } from '../load.js';
import { scriptOutputDir } from '../session/profile-flags.js';
import type { RunSettings } from '../settings.js';
import { type Access, CaptureFile } from './capture-file.js';
import type * as Reporting from './reporting.js';

const FLUSH_EVERY_MS = 400;
/** Points that outlive two of V8's scavenges swell its young space, and then lie as garbage in the old one. */
const MOST_WAITING = 32;
/** These are rare, and the process may not live to the next point. */
const URGENT: ReadonlySet<string> = new Set(['run', 'device', 'snapshot', 'oom', 'warning']);
const REFRESH_EVERY_MS = 1000;
/** Refreshing the reports takes at most one part in this many of the run's time. */
const REFRESH_SHARE = 300;
/** Until the run has warmed up, a refresh is slow for reasons that will not last. */
const LONGEST_EARLY_WAIT_MS = 5000;
/** A script may insist that its folder is empty. It is taken to have looked by its first step, or after this long. */
const SET_UP_MS = 10_000;

/** Not loaded until the first tensor, since launchers such as npm never need it. */
export function loadReporting(): typeof Reporting {
  return load('reporting');
}

/** Takes one process's records to its capture, and keeps the reports beside it up to date. */
export class RunOutput {
  readonly #capture: CaptureFile;
  readonly #settings: RunSettings;
  readonly #reducer = new ProfileReducer();
  readonly #startMs = performance.now();
  /** Quick steps are taken many at a time, while the code for them is in the processor's cache. */
  readonly #waiting: CaptureRecord[] = [];
  /** On the points' clock. */
  #nextFlushAt = 0;
  #nextRefreshMs = this.#startMs + REFRESH_EVERY_MS;
  #hasNews = false;
  #hasSteps = false;
  #reports: { dir: string; files: Reporting.ReportFiles } | null = null;

  constructor(settings: RunSettings) {
    const { runId, planned } = settings;
    this.#settings = settings;
    this.#capture = new CaptureFile(settings, this.#access());
    // Loaded now, so that the memory which it takes is in every reading.
    loadReporting();
    this.add({
      type: 'run',
      runId,
      startedAt: new Date().toISOString(),
      command: process.argv.slice(1),
      cwd: process.cwd(),
      pid: process.pid,
      threadId,
      nodeVersion: process.versions.node,
      planned,
    });
  }

  add(record: CaptureRecord): void {
    this.#waiting.push(record);
    if (record.type === 'point') {
      const isFirstStep = record.kind !== 'sample' && !this.#hasSteps;
      this.#hasSteps ||= isFirstStep;
      if (this.#waiting.length >= MOST_WAITING) this.#takeWaiting();
      // Samples are paced already.
      if (record.kind !== 'sample' && !isFirstStep && record.timeMs < this.#nextFlushAt) return;
      this.#nextFlushAt = record.timeMs + FLUSH_EVERY_MS;
      this.catchUp();
    } else if (URGENT.has(record.type)) {
      this.#flush();
    } else {
      // Only a point is sure not to change while it waits.
      this.#takeWaiting();
      // These are paced as the flushes are, and one batch costs less than two.
      if (record.type === 'lines') this.#nextFlushAt = 0;
    }
  }

  /** Writes the capture so far, and the reports if they are due. */
  catchUp(): void {
    this.#flush();
    this.#capture.settle(this.#access());
    const now = performance.now();
    if (now < this.#nextRefreshMs || !this.#hasNews) return;
    this.#hasNews = false;
    try {
      this.#reportFiles().refresh(this.#reducer.profile());
    } catch (error) {
      // The folder is being deleted just now. The next `settle` finds the capture another.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
    const end = performance.now();
    const wait = Math.min(REFRESH_SHARE * (end - now), Math.max(LONGEST_EARLY_WAIT_MS, end - this.#startMs));
    this.#nextRefreshMs = end + Math.max(REFRESH_EVERY_MS, wait);
  }

  finish(): { profile: Profile; reportPath: string } {
    this.#flush();
    // The script is done with its folder now. A worker or a helper process cannot know that, so it makes none.
    const isScript = isMainThread && (!this.#settings.isScriptsFolder || scriptOutputDir(process.argv) !== null);
    this.#capture.settle(isScript ? 'make' : this.#access());
    this.#capture.close();
    const profile = this.#reducer.profile();
    return { profile, reportPath: this.#reportFiles().finish(profile) };
  }

  #access(): Access {
    const isSettingUp = !this.#hasSteps && performance.now() - this.#startMs < SET_UP_MS;
    return this.#settings.isScriptsFolder && isSettingUp ? 'none' : 'enter';
  }

  /** The reports follow the capture from folder to folder. */
  #reportFiles(): Reporting.ReportFiles {
    const { dir } = this.#capture;
    if (this.#reports?.dir !== dir) {
      this.#reports = { dir, files: new (loadReporting().ReportFiles)(dir, this.#settings.runId) };
    }
    return this.#reports.files;
  }

  #flush(): void {
    this.#takeWaiting();
    this.#capture.flush();
  }

  #takeWaiting(): void {
    for (const record of this.#waiting.splice(0)) {
      this.#capture.add(record);
      this.#reducer.add(record);
      this.#hasNews = true;
    }
  }
}
