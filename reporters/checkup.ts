import type { Check } from '../src/core/checkup.js';
import { wrapped } from './text/wrap.js';

const MARKS: Record<Check['status'], string> = { ok: 'ok', absent: '-', broken: 'BROKEN' };
const [MARK_WIDTH, NAME_WIDTH] = [8, 16];

export function renderCheck({ name, status, found, fix }: Check): string {
  const lead = MARKS[status].padEnd(MARK_WIDTH) + name.padEnd(NAME_WIDTH);
  return wrapped(lead, found) + (fix === null ? '' : wrapped(' '.repeat(lead.length), `Fix: ${fix}`));
}
