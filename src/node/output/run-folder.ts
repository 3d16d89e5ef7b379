// Where a run's files go, and how they are kept apart from other runs' and other processes'.
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  statSync,
} from 'node:fs';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import { InputError, messageOf } from '../../core/input-error.js';
import { attempt } from '../../probes/attempt.js';
import { makeFolder } from '../../probes/make-folder.js';
import { say } from '../say.js';
import type { RunSettings } from '../settings.js';
import {
  clearWaitingFiles,
  copyWaitingFiles,
  DEFAULT_PARENT,
  isWithin,
  plainName,
  removeIfEmpty,
  waitingFolderOf,
} from './waiting-folder.js';

export const CAPTURE_FILE = 'memprofile.capture';
export const TEXT_FILE = 'memprofile.txt';
export const HTML_FILE = 'memprofile.html';
/** Ends the name of our TensorBoard event files, which tells them from the program's own. */
export const EVENTS_SUFFIX = '.memprofile';
/** A later run into the same folder adds an earlier run's id to these names. */
const PROCESS_FOLDER = /^memprofile-process-[\d-]+(?:worker-[\d-]+)?(?:\.[\w.-]+)?$/;
const ANY_CAPTURE = /^memprofile(?:\.[\w.-]+)?\.capture$/;

export interface OpenCapture {
  path: string;
  file: number;
}

function stamp(date: Date): string {
  return date.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
}

/** What a file of this run is called once a later run has taken over its folder. */
export function earlierName(file: string, runId: string): string {
  const { dir, name, ext } = path.parse(file);
  return path.join(dir, `${name}.${runId}${ext}`);
}

export function runIdOf(capture: string): string | null {
  if (!existsSync(capture)) return null;
  const head = Buffer.alloc(256);
  const file = openSync(capture, 'r');
  try {
    return /"runId":"([\w-]+)"/.exec(head.toString('utf8', 0, readSync(file, head)))?.[1] ?? null;
  } finally {
    closeSync(file);
  }
}

function moveAside(from: string, to: string): void {
  let free = to;
  for (let copy = 2; existsSync(free); copy++) free = earlierName(to, String(copy));
  makeFolder(path.dirname(free));
  renameSync(from, free);
}

/** Moves the files of other runs than `ownId` aside. */
function keepEarlierRun(dir: string, ownId: string): void {
  const runId = runIdOf(path.join(dir, CAPTURE_FILE));
  for (const name of readdirSync(dir)) {
    const file = path.join(dir, name);
    const id = (): string => runId ?? stamp(statSync(file).mtime);
    const isProcessFolder = PROCESS_FOLDER.test(name) && !name.includes('.');
    if (isProcessFolder && runIdOf(path.join(file, CAPTURE_FILE)) === ownId) continue;
    if ([CAPTURE_FILE, TEXT_FILE, HTML_FILE].includes(name) || isProcessFolder) {
      moveAside(file, earlierName(file, id()));
    } else if (name.startsWith('events.out.tfevents.') && name.endsWith(EVENTS_SUFFIX)) {
      // TensorBoard takes all the event files of one folder for one run.
      moveAside(file, path.join(dir, `memprofile.${id()}`, name));
    }
  }
}

let runsStarted = 0;

/**
 * Makes the folder of a new run, unless it lies in `scriptDir`, the folder that the script was told to write to.
 * Throws an InputError where it cannot be written.
 */
export function newRun(
  outputDir: string | null,
  script: string | undefined,
  scriptDir: string | null = null,
): RunSettings {
  const runId = [stamp(new Date()), process.pid, threadId || [], runsStarted++ || []].flat().join('-');
  const scriptName = plainName(path.parse(script ?? '').name).slice(0, 40) || 'node';
  const dir = path.resolve(outputDir ?? path.join(DEFAULT_PARENT, `${runId}-${scriptName}`));
  const isScriptsFolder = outputDir !== null && scriptDir !== null && isWithin(scriptDir, dir);
  try {
    if (!isScriptsFolder) makeFolder(dir);
    if (existsSync(dir)) {
      accessSync(dir, constants.W_OK);
      keepEarlierRun(dir, runId);
    }
  } catch (error) {
    throw new InputError(`cannot write to the output folder ${dir} (${messageOf(error)})`);
  }
  const waiting = outputDir === null ? {} : { waitingDir: waitingFolderOf(dir, runId), isScriptsFolder };
  return { runId, outputDir: dir, ...waiting, printsSummary: true, thorough: false, planned: false };
}

/** The first process of a run to come gets the run's folder, and each other one a folder inside it. */
export function claimCapture(runDir: string, runId: string): OpenCapture {
  makeFolder(runDir);
  // Ids sort by time. A run that began earlier may have come into the folder since this one began.
  if ((runIdOf(path.join(runDir, CAPTURE_FILE)) ?? runId) < runId) keepEarlierRun(runDir, runId);
  const ownName = `memprofile-process-${process.pid}${threadId === 0 ? '' : `-worker-${threadId}`}`;
  for (let tries = 0; ; tries++) {
    const dir = tries === 0 ? runDir : path.join(runDir, tries === 1 ? ownName : `${ownName}-${tries}`);
    makeFolder(dir);
    const capture = path.join(dir, CAPTURE_FILE);
    try {
      return { path: capture, file: openSync(capture, 'ax+') };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}

function namesIn(dir: string, pattern: RegExp): string[] {
  const names = attempt(() => readdirSync(dir)) ?? [];
  return names.filter((name) => pattern.test(name)).map((name) => path.join(dir, name));
}

function capturesIn(runDir: string, runId: string): string[] {
  return [runDir, ...namesIn(runDir, PROCESS_FOLDER)]
    .flatMap((dir) => namesIn(dir, ANY_CAPTURE))
    .filter((capture) => attempt(() => runIdOf(capture)) === runId);
}

export type RunPlace = Pick<RunSettings, 'runId' | 'outputDir' | 'waitingDir'>;

/** The captures of a run's processes, the first process's first. They are found by the run's id, even once renamed. */
export function capturesOf({ runId, outputDir, waitingDir }: RunPlace): string[] {
  return [outputDir, waitingDir ?? []].flat().flatMap((dir) => capturesIn(dir, runId));
}

export function captureFolders(run: RunPlace): string[] {
  return capturesOf(run).map((capture) => path.dirname(capture));
}

/** Once the program has ended, moves the files that still wait to the output folder. Returns how many captures moved. */
export function gatherCaptures({ runId, outputDir, waitingDir }: RunPlace): number {
  if (waitingDir === undefined) return 0;
  const captures = capturesIn(waitingDir, runId);
  try {
    for (const capture of captures) {
      const claimed = claimCapture(outputDir, runId);
      closeSync(claimed.file);
      copyWaitingFiles(path.dirname(capture), path.dirname(claimed.path));
      clearWaitingFiles(path.dirname(capture), waitingDir);
    }
    return captures.length;
  } catch (error) {
    say(`cannot write to ${outputDir} (${messageOf(error)}), so the run's files stay in ${waitingDir}`);
    return 0;
  }
}

/** Takes back the default folder of a run that wrote nothing. */
export function removeUnusedFolder({ outputDir, runId }: RunSettings): void {
  if (path.basename(outputDir).startsWith(runId)) removeIfEmpty(outputDir);
}
