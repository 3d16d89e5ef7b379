// A program may make, refuse or empty the folder that its profile goes to. So no running process makes that folder:
// while it is missing, the run's files wait in a folder of our own, and they move over when they can.
import { accessSync, constants, cpSync, existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { attempt } from '../../probes/attempt.js';

export const DEFAULT_PARENT = 'memprofiles';

/** Text that is safe as a part of a file's name. */
export function plainName(text: string): string {
  return text.replace(/[^\p{L}\p{N}._-]/gu, '_');
}

export function isWithin(dir: string, file: string): boolean {
  const way = path.relative(dir, file);
  return way.split(path.sep)[0] !== '..' && !path.isAbsolute(way);
}

function nameEnding(outputDir: string): string {
  return `-for-${plainName(path.relative('', outputDir)).slice(-60)}`;
}

/** Names the waiting folder of a run, and does not make it. */
export function waitingFolderOf(outputDir: string, runId: string): string {
  const parent = path.resolve(DEFAULT_PARENT);
  const isWritable = attempt(() => {
    accessSync(existsSync(parent) ? parent : '.', constants.W_OK);
    return true;
  });
  return path.join(isWritable ? parent : tmpdir(), `${runId}${nameEnding(outputDir)}`);
}

/** The waiting folder of the latest run that is bound for `outputDir`, and is still going or was killed. */
export function runWaitingFor(outputDir: string): string | undefined {
  const names = attempt(() => readdirSync(DEFAULT_PARENT)) ?? [];
  const latest = names
    .filter((name) => name.endsWith(nameEnding(outputDir)))
    .sort()
    .at(-1);
  return latest && path.join(DEFAULT_PARENT, latest);
}

/** One process's files in a waiting folder. The folders beside them are other processes'. */
function filesIn(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? entry.name : []));
}

/** The two folders may be on different disks, so the files are copied. */
export function copyWaitingFiles(from: string, to: string): void {
  for (const name of filesIn(from)) cpSync(path.join(from, name), path.join(to, name));
}

/** Removes one process's files from `dir`, and the folders that this leaves empty. */
export function clearWaitingFiles(dir: string, waitingDir: string): void {
  for (const name of attempt(() => filesIn(dir)) ?? []) rmSync(path.join(dir, name), { force: true });
  attempt(() => rmdirSync(dir));
  removeIfEmpty(waitingDir);
}

/** Removes a run's folder if it holds nothing, and then `memprofiles` likewise. */
export function removeIfEmpty(dir: string): void {
  attempt(() => rmdirSync(dir));
  if (path.basename(path.dirname(dir)) === DEFAULT_PARENT) attempt(() => rmdirSync(path.dirname(dir)));
}
