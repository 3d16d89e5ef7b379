import { renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { renderProfileHtml } from '../../../reporters/html/profile-page.js';
import { renderMemprofile } from '../../../reporters/memprofile/memprofile.js';
import { renderSummary } from '../../../reporters/summary/summary.js';
import { type Profile, selectSnapshot } from '../../core/profile.js';
import { readPageAssets } from './page-assets.js';
import { CAPTURE_FILE, earlierName, HTML_FILE, runIdOf, TEXT_FILE } from './run-folder.js';
import { EventFile } from './tensorboard-file.js';

/** The page is written during the run too, for a program that is killed with no one left to finish its reports. */
const PAGE_EVERY_MS = 10_000;
/** That takes at most one part in this many of the run's time. */
const PAGE_SHARE = 300;

/** The reports that lie beside one process's capture. */
export class ReportFiles {
  readonly #dir: string;
  readonly #runId: string;
  readonly #events = new EventFile();
  #nextPageMs = performance.now() + PAGE_EVERY_MS;

  constructor(dir: string, runId: string) {
    this.#dir = dir;
    this.#runId = runId;
  }

  /** Called now and then during the run. Returns the path of memprofile.txt. */
  refresh(profile: Profile): string {
    return this.#writeAll(profile, false);
  }

  /** Called once, after the run has ended or died. Returns the path of memprofile.txt. */
  finish(profile: Profile): string {
    return this.#writeAll(profile, true);
  }

  #writeAll(profile: Profile, isLast: boolean): string {
    const textPath = this.#write(TEXT_FILE, renderMemprofile(profile, renderSummary(profile)));
    // A dry run's folder is read by `plan` alone.
    if (profile.recording?.run.planned || profile.snapshots.length === 0) return textPath;
    // A later run that takes over the folder moves our events to one of their own.
    const eventsDir = this.#ownsFolder() ? this.#dir : path.join(this.#dir, `memprofile.${this.#runId}`);
    this.#events.append(eventsDir, profile, isLast);

    const startMs = performance.now();
    if (isLast || startMs >= this.#nextPageMs) {
      this.#write(HTML_FILE, renderProfileHtml(profile, selectSnapshot(profile), readPageAssets()));
      this.#nextPageMs = startMs + Math.max(PAGE_EVERY_MS, PAGE_SHARE * (performance.now() - startMs));
    }
    return textPath;
  }

  #ownsFolder(): boolean {
    return (runIdOf(path.join(this.#dir, CAPTURE_FILE)) ?? this.#runId) === this.#runId;
  }

  /** A reader sees the old file or the new one, never a part. */
  #write(name: string, content: string): string {
    const file = path.join(this.#dir, this.#ownsFolder() ? name : earlierName(name, this.#runId));
    const draft = path.join(this.#dir, `.${name}.${this.#runId}.tmp`);
    try {
      writeFileSync(draft, content);
      renameSync(draft, file);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
    return file;
  }
}
