import { readFileSync, statSync } from 'node:fs';
import { type Excerpt, LINES_AROUND } from '../../reporters/leaks-text.js';
import type { Site } from '../core/source-lines.js';
import { MIB } from '../core/units.js';

const LARGEST_SOURCE = 32 * MIB;
/** Some file systems keep times only to the second or two. */
const CLOCK_SLACK_MS = 2000;

/** The source around a line. A file that was written after `ranAt` may no longer have it there. */
export function readExcerpt({ file, line }: Site, ranAt: number): Excerpt | 'changed' | null {
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > LARGEST_SOURCE) return null;
    if (stats.mtimeMs > ranAt + CLOCK_SLACK_MS) return 'changed';
    const all = readFileSync(file, 'utf8')
      .replace(/^\ufeff/, '')
      .trimEnd()
      .split(/\r\n|[\n\r\u2028\u2029]/);
    if (line < 1 || line > all.length) return null;
    const first = Math.max(1, line - LINES_AROUND);
    return { first, lines: all.slice(first - 1, line + LINES_AROUND) };
  } catch {
    // The capture may have come from another machine.
    return null;
  }
}
