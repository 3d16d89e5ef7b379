import { renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { CAPTURE_FILE, earlierName, runIdOf } from './run-folder.js';

/** Where one process's reports go: beside its capture, and never over the files of a later run into the same folder. */
export class ReportFolder {
  readonly #captureDir: () => string;
  readonly #runId: string;

  constructor(captureDir: () => string, runId: string) {
    this.#captureDir = captureDir;
    this.#runId = runId;
  }

  /** A later run that takes over the folder moves our TensorBoard events to one of their own. */
  get eventsDir(): string {
    return path.join(this.#captureDir(), this.#isOurs() ? '' : `memprofile.${this.#runId}`);
  }

  pathOf(name: string): string {
    return path.join(this.#captureDir(), this.#isOurs() ? name : earlierName(name, this.#runId));
  }

  /** A reader sees the old file or the new one, never a part. */
  write(name: string, content: string): void {
    const draft = path.join(this.#captureDir(), `.${name}.${this.#runId}.tmp`);
    try {
      writeFileSync(draft, content);
      renameSync(draft, this.pathOf(name));
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  #isOurs(): boolean {
    return (runIdOf(path.join(this.#captureDir(), CAPTURE_FILE)) ?? this.#runId) === this.#runId;
  }
}
