import { threadId } from 'node:worker_threads';
import type { Profile } from '../../core/profile.js';
import type { CaptureRecord, RunInfo } from '../../core/records.js';
import { SinkWriter } from '../../core/sink-writer.js';
import { load } from '../load.js';
import { BUNDLES } from '../package-paths.js';
import type { RunSettings } from '../settings.js';
import { CaptureFile } from './capture-file.js';
import { ReportFolder } from './report-folder.js';
import type * as Reporting from './reporting.js';
import { TEXT_FILE } from './run-folder.js';

/** The reporters are not loaded until the first tensor, since launchers such as npm never need them. */
function loadReporting(): typeof Reporting {
  return load(BUNDLES.reporting);
}

/** The outputs of one profiled process: its capture, and the reports beside it. */
export class RunOutput {
  readonly #folder: ReportFolder;
  readonly #writer: SinkWriter;

  /** `ofPage` is for the capture of a page, which this process only writes. */
  constructor(settings: RunSettings, ofPage?: Pick<RunInfo, 'command' | 'threadId' | 'page'>) {
    const { runId, planned } = settings;
    const capture = new CaptureFile(settings);
    this.#folder = new ReportFolder(() => capture.dir, runId);
    // The capture comes first, since it may move to another folder, and the reports follow it.
    this.#writer = new SinkWriter([capture, ...loadReporting().reportSinks(this.#folder)]);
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
      ...ofPage,
    });
  }

  add(record: CaptureRecord): void {
    this.#writer.add(record);
  }

  /** Writes the capture so far, and the reports if they are due. */
  catchUp(): void {
    this.#writer.catchUp();
  }

  finish(): { profile: Profile; reportPath: string } {
    const profile = this.#writer.finish();
    return { profile, reportPath: this.#folder.pathOf(TEXT_FILE) };
  }
}
