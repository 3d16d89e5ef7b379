// Finishes the work of a profiled process that could not: one that was killed, or a worker that was terminated.
import { appendFileSync, closeSync, fstatSync, openSync, readSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { renderExitSummary } from '../../../reporters/summary/exit-summary.js';
import { messageOf } from '../../core/input-error.js';
import { diedOfMemory } from '../../core/oom/deaths.js';
import type { CaptureRecord, RunEnd } from '../../core/records.js';
import { CaptureEncoder } from '../../formats/capture-encoder.js';
import type { DeathWatch } from '../../probes/death-watch.js';
import { openProfile } from '../input/open-profile.js';
import { ReportFolder } from '../output/report-folder.js';
import { reportSinks } from '../output/report-sinks.js';
import { TEXT_FILE } from '../output/run-folder.js';
import { say, writeStderr } from '../say.js';
import type { RunSettings } from '../settings.js';
import { STDERR, terminalWidth } from '../terminal-width.js';

/** Cuts off a last line that is not whole, and appends the records. */
function append(capture: string, records: CaptureRecord[]): void {
  const file = openSync(capture, 'r');
  const block = Buffer.alloc(65_536);
  let whole = 0;
  for (let until = fstatSync(file).size; until > 0 && whole === 0; until -= block.length) {
    const from = Math.max(0, until - block.length);
    const at = block.subarray(0, readSync(file, block, 0, until - from, from)).lastIndexOf('\n');
    if (at !== -1) whole = from + at + 1;
  }
  closeSync(file);
  truncateSync(capture, whole);
  const encoder = new CaptureEncoder();
  appendFileSync(capture, records.map((record) => encoder.encode(record)).join(''));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Writes the reports of a capture that has no end. `end` is how the launched program ended. */
export function recoverCapture(capture: string, settings: RunSettings, end: RunEnd, deaths: DeathWatch): void {
  try {
    const { recording } = openProfile(capture);
    // A process that the program left running will finish its own report.
    if (!recording || recording.end || isRunning(recording.run.pid)) return;
    // After a clean end, the capture was cut off by something else: a terminated worker, a killed child, a full disk.
    const death = deaths.evidence(recording.run.pid);
    if (end.exitCode !== 0) append(capture, [death, { type: 'end', ...end }]);
    else if (diedOfMemory(death, recording.latest)) append(capture, [death]);
    const profile = openProfile(capture);
    const folder = new ReportFolder(() => path.dirname(capture), settings.runId);
    for (const sink of reportSinks(folder)) sink.finish?.(profile);
    if (settings.printsSummary)
      writeStderr(renderExitSummary(profile, folder.pathOf(TEXT_FILE), terminalWidth(STDERR)));
  } catch (error) {
    say(`cannot write the report of ${capture} (${messageOf(error)})`);
  }
}
