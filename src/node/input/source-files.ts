// The user's source files as they are now, for the listings of `report --by line` and of leaks.
import { readFileSync, statSync } from 'node:fs';
import { type Excerpt, LINES_AROUND } from '../../../reporters/leaks/text.js';
import type { SourceFile } from '../../../reporters/views/by-line.js';
import type { Site } from '../../core/source-lines.js';
import { MIB } from '../../core/units.js';

const MAX_SOURCE_BYTES = 32 * MIB;
/** The line breaks that JavaScript counts. */
const LINE_END = /\r\n|[\n\r\u2028\u2029]/;
/** Some file systems keep times only to the second or two. */
const CLOCK_SLACK_MS = 2000;

/** Null where the file cannot be read. A profile from elsewhere may name anything, and a pipe would never end. */
function readSource(file: string): { text: string; modifiedMs: number } | null {
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_SOURCE_BYTES) return null;
    return { text: readFileSync(file, 'utf8').replace(/^\ufeff|\r?\n$/g, ''), modifiedMs: stats.mtimeMs };
  } catch {
    return null;
  }
}

/** `startedAt` is when the run began, where that is known. */
export function readSourceFiles(files: string[], startedAt: string | undefined): Map<string, SourceFile> {
  const whole = (file: string): SourceFile => {
    const source = readSource(file);
    if (!source) return { lines: null, changedSinceRun: false };
    return { lines: source.text.split(LINE_END), changedSinceRun: source.modifiedMs > Date.parse(startedAt ?? '') };
  };
  return new Map([...new Set(files)].map((file) => [file, whole(file)]));
}

/** The source around a line. A file that was written after `ranAt` may no longer have it there. */
export function readExcerpt({ file, line }: Site, ranAt: number): Excerpt | 'changed' | null {
  const source = readSource(file);
  if (!source) return null;
  if (source.modifiedMs > ranAt + CLOCK_SLACK_MS) return 'changed';
  const all = source.text.trimEnd().split(LINE_END);
  if (line < 1 || line > all.length) return null;
  const first = Math.max(1, line - LINES_AROUND);
  return { first, lines: all.slice(first - 1, line + LINES_AROUND) };
}
