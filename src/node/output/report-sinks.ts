// The reports that lie beside a capture. They are written during the run, at its end, and by the launcher after a kill.
import { renderProfileHtml } from '../../../reporters/html/profile-page.js';
import { renderMemprofile } from '../../../reporters/memprofile/memprofile.js';
import { renderSummary } from '../../../reporters/summary/summary.js';
import type { Profile } from '../../core/profile.js';
import type { Sink } from '../../core/sink.js';
import { readPageAssets } from './page-assets.js';
import type { ReportFolder } from './report-folder.js';
import { HTML_FILE, TEXT_FILE } from './run-folder.js';
import { EventFile } from './tensorboard-file.js';

/** The page is written during the run too, for a program that is killed with no one left to finish its reports. */
const PAGE_EVERY_MS = 10_000;
/** Writing the page takes at most one part in this many of the run's time. */
const PAGE_SHARE = 300;

function fileSink(write: (profile: Profile, isLast: boolean) => void): Sink {
  return {
    refresh(profile) {
      try {
        write(profile, false);
      } catch (error) {
        // The program is deleting the folder just now. At the next flush the capture moves, and the reports with it.
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      }
    },
    finish: (profile) => write(profile, true),
  };
}

/** A dry run's folder is read by `plan` alone, so it gets no charts. */
function hasCharts({ recording, snapshots }: Profile): boolean {
  return !recording?.run.planned && snapshots.length > 0;
}

function textSink(folder: ReportFolder): Sink {
  return fileSink((profile) => folder.write(TEXT_FILE, renderMemprofile(profile, renderSummary(profile))));
}

function tensorBoardSink(folder: ReportFolder): Sink {
  const events = new EventFile();
  return fileSink((profile, isLast) => {
    if (hasCharts(profile)) events.append(folder.eventsDir, profile, isLast);
  });
}

function pageSink(folder: ReportFolder): Sink {
  let nextMs = performance.now() + PAGE_EVERY_MS;
  return fileSink((profile, isLast) => {
    const startMs = performance.now();
    if (!hasCharts(profile) || (!isLast && startMs < nextMs)) return;
    folder.write(HTML_FILE, renderProfileHtml(profile, null, readPageAssets()));
    nextMs = startMs + Math.max(PAGE_EVERY_MS, PAGE_SHARE * (performance.now() - startMs));
  });
}

export function reportSinks(folder: ReportFolder): Sink[] {
  return [textSink(folder), tensorBoardSink(folder), pageSink(folder)];
}
