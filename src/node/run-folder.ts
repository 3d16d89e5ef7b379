// Where a run's files go, and how they are kept apart from other runs' and other processes'.
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmdirSync,
  statSync,
} from 'node:fs';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import { InputError, messageOf } from '../core/input-error.js';
import { say } from './say.js';
import type { RunSettings } from './settings.js';

export const CAPTURE_FILE = 'memprofile.capture';
export const TEXT_FILE = 'memprofile.txt';
export const HTML_FILE = 'memprofile.html';
/** Ends the name of our TensorBoard event files, which tells them from the program's own. */
export const EVENTS_SUFFIX = '.memprofile';
const PROCESS_FOLDER = /^memprofile-process-\d+(-worker-\d+)?$/;
const DEFAULT_PARENT = 'memprofiles';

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
  mkdirSync(path.dirname(free), { recursive: true });
  renameSync(from, free);
}

function keepEarlierRun(dir: string): void {
  const runId = runIdOf(path.join(dir, CAPTURE_FILE));
  for (const name of readdirSync(dir)) {
    const file = path.join(dir, name);
    const id = (): string => runId ?? stamp(statSync(file).mtime);
    if ([CAPTURE_FILE, TEXT_FILE, HTML_FILE].includes(name) || PROCESS_FOLDER.test(name)) {
      moveAside(file, earlierName(file, id()));
    } else if (name.startsWith('events.out.tfevents.') && name.endsWith(EVENTS_SUFFIX)) {
      // TensorBoard takes all the event files of one folder for one run.
      moveAside(file, path.join(dir, `memprofile.${id()}`, name));
    }
  }
}

let runsStarted = 0;

/** Makes the folder of a new run. Throws an InputError where it cannot be written. */
export function newRun(outputDir: string | null, script: string | undefined): RunSettings {
  const runId = [stamp(new Date()), process.pid, threadId || [], runsStarted++ || []].flat().join('-');
  const scriptName =
    path
      .parse(script ?? '')
      .name.replace(/[^\p{L}\p{N}._-]/gu, '_')
      .slice(0, 40) || 'node';
  const dir = path.resolve(outputDir ?? path.join(DEFAULT_PARENT, `${runId}-${scriptName}`));
  try {
    makeFolder(dir);
    accessSync(dir, constants.W_OK);
    keepEarlierRun(dir);
  } catch (error) {
    throw new InputError(`cannot write to the output folder ${dir} (${messageOf(error)})`);
  }
  return { runId, outputDir: dir, printsSummary: true, thorough: false, planned: false };
}

/** Node's recursive mkdir never returns where a file system refuses new names with ENOENT, as /proc does. */
function makeFolder(dir: string): void {
  if (!existsSync(path.dirname(dir))) makeFolder(path.dirname(dir));
  try {
    mkdirSync(dir);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** The first process of a run to make a tensor gets the run's folder, and each other one a folder inside it. */
export function claimCapture({ outputDir }: RunSettings): { dir: string; file: number } {
  // The program may have emptied its own output folder since the run began.
  makeFolder(outputDir);
  try {
    return { dir: outputDir, file: openSync(path.join(outputDir, CAPTURE_FILE), 'ax') };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const dir = path.join(outputDir, `memprofile-process-${process.pid}${threadId === 0 ? '' : `-worker-${threadId}`}`);
  makeFolder(dir);
  keepEarlierRun(dir);
  return { dir, file: openSync(path.join(dir, CAPTURE_FILE), 'ax') };
}

/** The folders that hold the captures of a run's processes, the first process's first. */
export function captureFolders({ outputDir, runId }: RunSettings): string[] {
  if (!existsSync(outputDir)) return [];
  const inner = readdirSync(outputDir).filter((name) => PROCESS_FOLDER.test(name));
  return [outputDir, ...inner.map((name) => path.join(outputDir, name))].filter(
    (dir) => runIdOf(path.join(dir, CAPTURE_FILE)) === runId,
  );
}

export function sayNothingRecorded(settings: RunSettings): void {
  say('nothing was recorded: the program never loaded TF.js, or made no tensor with it.');
  removeUnusedFolder(settings);
}

/** Takes back the default folder of a run that wrote nothing. */
export function removeUnusedFolder({ outputDir, runId }: RunSettings): void {
  if (!path.basename(outputDir).startsWith(runId)) return;
  try {
    rmdirSync(outputDir);
    rmdirSync(path.dirname(outputDir));
  } catch {
    // It holds something after all.
  }
}
