import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Width } from '../../reporters/text/fit.js';

export const STDOUT = 1;
export const STDERR = 2;
/** No table reads well in less. */
const NARROWEST = 40;

function isFile(descriptor: number): boolean {
  try {
    return fstatSync(descriptor).isFile();
  } catch {
    return false;
  }
}

/** The width for tables that go to standard output or error. A pipe, as into `less`, most often ends on the terminal too. */
export function terminalWidth(descriptor: typeof STDOUT | typeof STDERR): Width {
  if (isFile(descriptor)) return Infinity;
  // Asking for a pipe's stream would make the pipe non-blocking, so only a terminal's is touched.
  const terminal = [descriptor, STDERR].find((each) => isatty(each));
  const columns =
    Number(process.env.COLUMNS) || (terminal && process[terminal === STDOUT ? 'stdout' : 'stderr'].columns);
  return columns ? Math.max(NARROWEST, Math.min(Math.floor(columns), 10_000)) : null;
}
