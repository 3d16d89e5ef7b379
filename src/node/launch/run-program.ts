import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { RunEnd } from '../../core/records.js';
import { DeathWatch } from '../../probes/death-watch.js';
import { Outcomes } from '../handover/outcomes.js';
import { capturesOf, gatherCaptures, removeUnusedFolder } from '../output/run-folder.js';
import { say } from '../say.js';
import type { RunSettings } from '../settings.js';
import { type LaunchOptions, launch, type Program } from './launch.js';

export interface ProgramRun {
  end: RunEnd;
  /** One for each process or worker that made a tensor. Its reports lie beside it. */
  captures: string[];
  /** Why the recording is missing or was cut short, if it is. */
  failures: string[];
}

/** Long enough for an end record with an error's message. A longer one is found when the whole capture is read. */
const TAIL_BYTES = 65_536;

function hasEnd(capture: string): boolean {
  const file = openSync(capture, 'r');
  const tail = Buffer.alloc(TAIL_BYTES);
  const length = readSync(file, tail, 0, TAIL_BYTES, Math.max(0, fstatSync(file).size - TAIL_BYTES));
  closeSync(file);
  return /\n\{"type":"end".*\n$/.test(tail.toString('utf8', 0, length));
}

/** Runs a program under the profiler. However it ends, each of its processes has its reports afterwards. */
export async function runProgram(
  program: Program,
  settings: RunSettings,
  options?: LaunchOptions,
): Promise<ProgramRun> {
  const deaths = new DeathWatch();
  const outcomes = new Outcomes();
  try {
    const env = { ...options?.env, ...deaths.env };
    const end = await launch(program, { ...settings, ...outcomes.settings }, { ...options, env }).catch((error) => {
      removeUnusedFolder(settings);
      throw error;
    });
    if (gatherCaptures(settings) > 0 && settings.printsSummary) say(`the run's files are in ${settings.outputDir}`);
    const captures = capturesOf(settings);
    if (captures.length === 0) {
      const cause = outcomes.whyNothing(program);
      say(`nothing was recorded: ${cause}.`);
      removeUnusedFolder(settings);
      return { end, captures, failures: [cause] };
    }
    for (const capture of captures) {
      if (hasEnd(capture)) continue;
      // Loaded late, since it brings in every reader and reporter, and most runs do not need it.
      const { recoverCapture } = await import('./recovery.js');
      recoverCapture(capture, settings, end, deaths);
    }
    return { end, captures, failures: outcomes.failures() };
  } finally {
    deaths.close();
    outcomes.close();
  }
}
