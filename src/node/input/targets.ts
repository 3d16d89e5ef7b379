// What `leaks` may be pointed at: a program, or the files of an earlier run.
import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import path from 'node:path';
import { isCapture } from '../../formats/capture-reader.js';
import { attempt } from '../../probes/attempt.js';
import { capturesOf, runIdOf, TEXT_FILE } from '../output/run-folder.js';
import { fileOf } from './open-profile.js';

const SCRIPT_NAME = /\.[cm]?[jt]sx?$/;

function headOf(file: string): Buffer {
  const head = Buffer.alloc(256);
  const handle = openSync(file, 'r');
  try {
    return head.subarray(0, readSync(handle, head));
  } finally {
    closeSync(handle);
  }
}

export function isCaptureFile(file: string): boolean {
  const head = attempt(() => headOf(file));
  return head !== null && isCapture(head);
}

/** A capture is told by its content, whatever its name. A name that does not exist may lack its `.js`. */
export function isScript(target: string): boolean {
  try {
    if (!statSync(target).isFile()) return false;
    const head = headOf(target);
    if (isCapture(head)) return false;
    return SCRIPT_NAME.test(target) || /^#!|\b(?:require\(|import[ {*])/.test(head.toString());
  } catch {
    return SCRIPT_NAME.test(target) || existsSync(`${target}.js`);
  }
}

/** What to open for a PATH: every process's capture for a run's folder, or for the memprofile.txt in it. */
export function profilesAt(target: string): string[] {
  const folder = path.basename(target) === TEXT_FILE && existsSync(target) ? path.dirname(target) : target;
  try {
    const first = fileOf(folder);
    const runId = first === folder ? null : runIdOf(first);
    return runId === null ? [target] : capturesOf({ outputDir: path.dirname(first), runId });
  } catch {
    // Opening the target will say what is wrong with it.
    return [target];
  }
}
