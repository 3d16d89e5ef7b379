import { readFileSync, statSync } from 'node:fs';
import type { SourceFile } from '../../reporters/by-line.js';

const MAX_SOURCE_BYTES = 32 * 1024 ** 2;
/** As JavaScript counts lines. */
const LINE_END = /\r\n|[\n\r\u2028\u2029]/;

function readSource(file: string, startedAt: string | undefined): SourceFile {
  try {
    const stats = statSync(file);
    // A profile from elsewhere may name anything, and a pipe or a device would never end.
    if (stats.isFile() && stats.size <= MAX_SOURCE_BYTES) {
      const text = readFileSync(file, 'utf8').replace(/^\ufeff|\r?\n$/g, '');
      return { lines: text.split(LINE_END), changedSinceRun: stats.mtimeMs > Date.parse(startedAt ?? '') };
    }
  } catch {
    // The listing says so, and shows the figures alone.
  }
  return { lines: null, changedSinceRun: false };
}

/** The user's source files as they are now. `startedAt` is when the run began, where that is known. */
export function readSourceFiles(files: string[], startedAt: string | undefined): Map<string, SourceFile> {
  return new Map([...new Set(files)].map((file) => [file, readSource(file, startedAt)]));
}
