import type { RunEnd } from '../records.js';
import { mergeDisposedUses } from './disposed-uses.js';
import type { LeakFinding, LeakReport, LeakVerdict } from './report.js';

/** With fewer repetitions than this, a leak cannot be told from warm-up. */
export const LEAST_ITERATIONS = 5;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
/** What a program exits with, by custom, when it has caught one of those signals. */
const STOP_CODES = [130, 143, 129];

export type Ending = 'finished' | 'stopped' | 'crashed' | 'unknown';

export function endingOf(end: RunEnd | null): Ending {
  if (!end) return 'unknown';
  if (end.signal !== null) return STOP_SIGNALS.includes(end.signal) ? 'stopped' : 'crashed';
  if (!end.exitCode) return 'finished';
  return STOP_CODES.includes(end.exitCode) ? 'stopped' : 'crashed';
}

export function crashNote({ signal, exitCode, error }: RunEnd): string {
  const cause = error === null ? '' : ` (${error.split('\n')[0]?.slice(0, 200)})`;
  const how = signal === null ? `exited with code ${exitCode}${cause}` : `was killed by ${signal}`;
  return `The program ${how}, so what it would have done next was not checked.`;
}

export function ranked(findings: readonly LeakFinding[]): LeakFinding[] {
  const isLeak = (finding: LeakFinding): number => Number(finding.verdict === 'leak');
  return findings.toSorted((a, b) => isLeak(b) - isLeak(a) || b.bytes - a.bytes || b.tensors - a.tensors);
}

export function verdictOf(findings: readonly LeakFinding[], canBeClean: boolean): LeakVerdict {
  if (findings.some(({ verdict }) => verdict === 'leak')) return 'leak';
  if (findings.length > 0) return 'suspect';
  return canBeClean ? 'clean' : 'inconclusive';
}

function addUp(a: LeakFinding, b: LeakFinding): LeakFinding {
  const rows = a.rows.map((row) => ({ ...row }));
  for (const row of b.rows) {
    const like = rows.find(({ op, shape, dtype }) => `${op}${shape}${dtype}` === `${row.op}${row.shape}${row.dtype}`);
    if (like) Object.assign(like, { count: like.count + row.count, bytes: like.bytes + row.bytes });
    else rows.push(row);
  }
  return { ...a, rows, tensors: a.tensors + b.tensors, bytes: a.bytes + b.bytes };
}

export interface ProcessReport {
  report: LeakReport;
  end: RunEnd | null;
}

/**
 * One report for a run of several processes. `end` is how the whole program ended, where that is known.
 * `failures` says why the recording is missing or was cut short, if it is.
 */
export function mergeReports(
  processes: readonly ProcessReport[],
  end: RunEnd | null,
  failures: readonly string[] = [],
): LeakReport {
  const byCause = new Map<string, LeakFinding>();
  for (const finding of ranked(processes.flatMap(({ report }) => report.findings))) {
    const key = JSON.stringify([finding.site?.file, finding.site?.line, finding.origin, finding.cause]);
    const earlier = byCause.get(key);
    byCause.set(key, earlier ? addUp(earlier, finding) : finding);
  }
  const findings = ranked([...byCause.values()]);
  const iterations = Math.max(0, ...processes.map(({ report }) => report.iterations));
  const hasCrashed = (process: { end: RunEnd | null }): boolean => endingOf(process.end) === 'crashed';
  const endsAreKnown = end !== null || processes.some((process) => process.end !== null);
  const canBeClean = iterations >= LEAST_ITERATIONS && endsAreKnown && ![{ end }, ...processes].some(hasCrashed);
  const isAllChecked = failures.length === 0 && processes.every(({ report }) => !report.uncheckedHeapBytes);
  const verdict = verdictOf(findings, canBeClean && isAllChecked);
  // That a helper process was short, or a worker was terminated, says nothing of the run.
  const telling = processes.filter(
    (process) => process.report.verdict !== 'inconclusive' || verdict === 'inconclusive' || hasCrashed(process),
  );
  const notes = new Set(telling.flatMap(({ report }) => report.notes));
  if (end && hasCrashed({ end }) && !processes.some(hasCrashed)) notes.add(crashNote(end));
  const unseen = processes.length === 0 ? 'Nothing was recorded' : 'A part of the run was not recorded';
  for (const cause of failures) notes.add(`${unseen}: ${cause}.`);
  if (processes.length > 1) notes.add(`The sizes are summed over ${processes.length} processes and workers.`);
  const disposedUses = mergeDisposedUses(processes.flatMap(({ report }) => report.disposedUses));
  return { verdict, findings, disposedUses, iterations, notes: [...notes] };
}
