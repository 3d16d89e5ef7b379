import {
  END_OF_REPORT,
  FORMAT_NAME,
  INVISIBLE,
  NONE,
  quoted,
  STEPS_RECORDED,
  spellField,
} from '../../src/core/memprofile-text.js';
import type { OutOfMemory } from '../../src/core/oom/post-mortem.js';
import { printable } from '../../src/core/printable.js';
import { cwdOf, type Profile } from '../../src/core/profile.js';
import { FORMAT_VERSION } from '../../src/core/records.js';
import { type Snapshot, tensorsOf } from '../../src/core/snapshot.js';
import { formatCount, MIB } from '../../src/core/units.js';
import type { Width } from '../text/fit.js';
import { linesWithin, snapshotsWithin } from './budget.js';
import { fittedRows, rowTable, spellSite } from './rows.js';
import { snapshotText } from './snapshot.js';
import { stepTableLines } from './steps.js';

const MAX_SUMMARY_BYTES = 64 * 1024;
const MAX_WARNING_BYTES = 32 * 1024;
/** The snapshots' room is what the other parts leave at their longest. It is fixed, so that like runs fold the same rows. */
const MAX_SNAPSHOT_BYTES = MIB - 160 * 1024;
const MAX_LABEL_LENGTH = 200;
const MAX_TEXT_LENGTH = 4096;

function clipped(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

/** The reader skips to the line that ends with the number of steps, so no line of the summary may end like it. */
function summaryLine(text: string): string {
  const line = printable(clipped(text, MAX_TEXT_LENGTH));
  return line.replace(INVISIBLE, '').includes('recorded:') ? `${line} .` : line;
}

function summaryLines(summary: string): string[] {
  const all = summary.trimEnd().split(/\r?\n/);
  const lines = linesWithin(all, MAX_SUMMARY_BYTES, summaryLine);
  const cut = all.length - lines.length;
  return cut === 0 ? lines : [...lines, `The summary is cut short here by ${formatCount(cut, 'line')}.`];
}

function warningLines(warnings: string[]): string[] {
  const lineOf = (warning: string): string => `Recorded warning: ${quoted(clipped(warning, MAX_TEXT_LENGTH))}`;
  const lines = linesWithin(warnings, MAX_WARNING_BYTES, lineOf);
  const cut = warnings.length - lines.length;
  return cut === 0 ? lines : [...lines, lineOf(`The capture holds ${formatCount(cut, 'more warning')}.`)];
}

function outOfMemoryLine(outOfMemory: OutOfMemory, cwd: string | undefined): string {
  const { cause, requestedBytes, inUseBytes, limitBytes, largestFreeBytes, site } = outOfMemory;
  const sizes = `requested=${requestedBytes ?? NONE} in-use=${inUseBytes ?? NONE} limit=${limitBytes ?? NONE}`;
  return `Recorded failure: cause=${cause} ${sizes} largest-free=${largestFreeBytes ?? NONE} line=${spellSite(site, cwd)}`;
}

/** The whole of memprofile.txt, under 1 MiB. `summary` is free text, which the reader skips. */
export function renderMemprofile(profile: Profile, summary: string): string {
  const { steps, snapshots, warnings, outOfMemory, recording } = profile;
  const cwd = cwdOf(profile);
  const labelled = snapshots.map((snapshot) => ({ ...snapshot, label: clipped(snapshot.label, MAX_LABEL_LENGTH) }));
  return [
    `${FORMAT_NAME} ${FORMAT_VERSION}`,
    '',
    ...summaryLines(summary),
    '',
    `${STEPS_RECORDED} ${steps}`,
    ...(cwd ? [`Recorded in folder: ${spellField(cwd)}`] : []),
    '',
    ...snapshotsWithin(labelled, cwd, MAX_SNAPSHOT_BYTES),
    ...stepTableLines(recording?.timeline ?? []),
    ...warningLines(warnings),
    ...(outOfMemory ? [outOfMemoryLine(outOfMemory, cwd)] : []),
    END_OF_REPORT,
    '',
  ].join('\n');
}

/** One snapshot with every row, as `report` prints it. Where no column is left out and no name is shortened, it reads back. */
export function renderSnapshotText(profile: Profile, snapshot: Snapshot, width: Width = Infinity): string {
  const rows = tensorsOf(snapshot);
  const table = rowTable(rows, cwdOf(profile));
  const { lines, notes } =
    width === Infinity
      ? { lines: [table.heading, ...rows.map(table.line)], notes: [] }
      : fittedRows(rows, cwdOf(profile), width);
  const heading = lines.shift() ?? '';
  const listed = snapshot.devices.map(({ tensors }) => lines.splice(0, tensors.length));
  const key = rows.some(({ inferred }) => inferred)
    ? '~ marks a category that is inferred from names and shapes, and bytes that come from a rounded size.\n'
    : '';
  // The notes come first, since the largest rows do and the listing may be long.
  return notes.map((note) => `${note}\n`).join('') + snapshotText(snapshot, { ...table, heading }, listed) + key;
}
