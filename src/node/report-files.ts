import { renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { renderMemprofile } from '../../reporters/memprofile.js';
import { renderSummary } from '../../reporters/summary.js';
import type { Profile } from '../core/profile.js';
import type { CaptureRecord } from '../core/records.js';
import { CAPTURE_FILE, earlierName, runIdOf, TEXT_FILE } from './run-folder.js';

/** The reports that lie beside one process's capture. */
export class ReportFiles {
  readonly #dir: string;
  readonly #runId: string;

  constructor(dir: string, runId: string) {
    this.#dir = dir;
    this.#runId = runId;
  }

  /** Sees each record of a live run. */
  observe(_record: CaptureRecord): void {}

  /** Called now and then during the run. Returns the path of memprofile.txt. */
  refresh(profile: Profile): string {
    return this.#write(TEXT_FILE, renderMemprofile(profile, renderSummary(profile)));
  }

  /** Called once, after the run has ended or died. Returns the path of memprofile.txt. */
  finish(profile: Profile): string {
    return this.refresh(profile);
  }

  /** A reader sees the old file or the new one, never a part. */
  #write(name: string, content: string): string {
    const ownsFolder = (runIdOf(path.join(this.#dir, CAPTURE_FILE)) ?? this.#runId) === this.#runId;
    const file = path.join(this.#dir, ownsFolder ? name : earlierName(name, this.#runId));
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
