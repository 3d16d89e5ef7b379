import { createRequire } from 'node:module';
import { threadId } from 'node:worker_threads';
import type { Profile } from '../core/profile.js';
import type { CaptureRecord } from '../core/records.js';
import { ProfileReducer } from '../core/reducer.js';
import { CaptureFile } from './capture-file.js';
import type * as Reporting from './reporting.js';
import { claimCapture } from './run-folder.js';
import type { RunSettings } from './settings.js';

const FLUSH_EVERY_MS = 50;
const REFRESH_EVERY_MS = 1000;
/** Refreshing the reports takes at most one part in this many of the run's time. */
const REFRESH_SHARE = 100;
/** Until the run has warmed up, a refresh is slow for reasons that will not last. */
const LONGEST_EARLY_WAIT_MS = 5000;

/**
 * Not loaded at the start. Launchers such as npm never need it, and so much code ahead of TF.js makes V8 set its heap
 * limits early and low, after which a CNN's arrays cause a full collection every few steps.
 */
export function loadReporting(): typeof Reporting {
  return createRequire(import.meta.url)('./reporting.js');
}

/** Takes one process's records to its capture, and keeps the reports beside it up to date. */
export class RunOutput {
  readonly #capture: CaptureFile;
  readonly #dir: string;
  readonly #runId: string;
  #reportFiles: Reporting.ReportFiles | null = null;
  readonly #reducer = new ProfileReducer();
  readonly #startMs = performance.now();
  #nextFlushMs = 0;
  #nextRefreshMs = this.#startMs + REFRESH_EVERY_MS;
  #hasNews = false;

  constructor(settings: RunSettings) {
    const { dir, file } = claimCapture(settings);
    const { runId, planned } = settings;
    this.#capture = new CaptureFile(file);
    this.#dir = dir;
    this.#runId = runId;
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
    this.#capture.add(record);
    this.#reducer.add(record);
    this.#hasNews = true;
    if (record.type === 'point') this.catchUp();
    // These are rare, and the process may not live to the next point.
    else if (['run', 'device', 'snapshot', 'oom', 'warning'].includes(record.type)) this.#capture.flush();
  }

  /** Writes what is due by the clock. */
  catchUp(): void {
    const now = performance.now();
    if (now < this.#nextFlushMs) return;
    this.#capture.flush();
    this.#nextFlushMs = now + FLUSH_EVERY_MS;
    if (now < this.#nextRefreshMs || !this.#hasNews) return;
    this.#hasNews = false;
    this.#reports().refresh(this.#reducer.profile());
    const end = performance.now();
    const wait = Math.min(REFRESH_SHARE * (end - now), Math.max(LONGEST_EARLY_WAIT_MS, end - this.#startMs));
    this.#nextRefreshMs = end + Math.max(REFRESH_EVERY_MS, wait);
  }

  finish(): { profile: Profile; reportPath: string } {
    this.#capture.flush();
    this.#capture.close();
    const profile = this.#reducer.profile();
    return { profile, reportPath: this.#reports().finish(profile) };
  }

  #reports(): Reporting.ReportFiles {
    this.#reportFiles ??= new (loadReporting().ReportFiles)(this.#dir, this.#runId);
    return this.#reportFiles;
  }
}
