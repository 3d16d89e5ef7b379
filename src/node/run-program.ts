import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import path from 'node:path';
import type { RunEnd } from '../core/records.js';
import { DeathWatch } from '../probes/death-watch.js';
import { type LaunchOptions, launch, type Program } from './launch.js';
import { CAPTURE_FILE, captureFolders, removeUnusedFolder } from './run-folder.js';
import type { RunSettings } from './settings.js';

export interface ProgramRun {
  end: RunEnd;
  /** One for each process or worker that made a tensor. Each holds a capture and its reports. */
  folders: string[];
}

/** Long enough for an end record with an error's message. A longer one is found by the slower way. */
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
  try {
    const env = { ...options?.env, ...deaths.env };
    const end = await launch(program, settings, { ...options, env }).catch((error) => {
      removeUnusedFolder(settings);
      throw error;
    });
    const folders = captureFolders(settings);
    for (const dir of folders) {
      if (hasEnd(path.join(dir, CAPTURE_FILE))) continue;
      // Loaded late, since it brings in every reader and reporter, and most runs do not need it.
      const { recoverCapture } = await import('./recovery.js');
      recoverCapture(dir, settings, end, deaths);
    }
    return { end, folders };
  } finally {
    deaths.close();
  }
}
