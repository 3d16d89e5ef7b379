// Which run a folder that the user names stands for.
import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import { attempt } from '../../probes/attempt.js';
import { openProfile } from '../input/open-profile.js';
import { CAPTURE_FILE, type RunPlace, runIdOf } from '../output/run-folder.js';
import { runWaitingFor } from '../output/waiting-folder.js';

function runIn(dir: string | undefined): string | null {
  return dir === undefined ? null : attempt(() => runIdOf(path.join(dir, CAPTURE_FILE)));
}

/** The latest run that writes to `folder`, or waits to. Null where there is none yet. */
export function latestRunIn(folder: string): RunPlace | null {
  const outputDir = path.resolve(folder);
  const waitingDir = runWaitingFor(outputDir);
  // Ids sort by time.
  const runId = [runIn(outputDir), runIn(waitingDir)]
    .filter((id) => id !== null)
    .sort()
    .at(-1);
  return runId === undefined ? null : { runId, outputDir, waitingDir };
}

function problemWith(folder: string): string | null {
  if (!existsSync(folder))
    return "there is no such folder. Name a run's output folder, or start the program with run --watch";
  if (!statSync(folder).isDirectory())
    return `this is a file, and watch takes a run's folder, such as ${path.dirname(folder)}`;
  const names = readdirSync(folder).sort();
  const inner = names.findLast((name) => !/^memprofile[.-]/.test(name) && runIn(path.join(folder, name)));
  return inner === undefined
    ? null
    : `this folder holds runs in folders of their own. Name one, such as ${path.join(folder, inner)}`;
}

/** Throws an InputError for a folder that will never have anything to show. An empty one may yet. */
export function checkFolder(folder: string): void {
  if (latestRunIn(folder)) return;
  let problem: string | null;
  try {
    problem = problemWith(folder);
  } catch (error) {
    problem = messageOf(error);
  }
  if (problem !== null) throw new InputError(`${folder}: ${problem}`);
  const capture = path.join(folder, CAPTURE_FILE);
  // It names no run. Opening it says why, unless it has only just been made.
  if (attempt(() => statSync(capture).size)) openProfile(capture);
}
