import { InputError } from '../core/input-error.js';
import { STEPS_RECORDED, unspell } from '../core/memprofile-text.js';
import type { Profile } from '../core/profile.js';
import { FORMAT_VERSION } from '../core/records.js';
import type { Snapshot } from '../core/snapshot.js';
import { formatBytes, formatCount, MIB } from '../core/units.js';
import { deviceOf } from './memprofile-device.js';
import { lineReader } from './memprofile-line.js';
import { type Section, SectionBuilder } from './memprofile-sections.js';
import { plainLines } from './pasted-text.js';

export const MAX_MEMPROFILE_BYTES = 64 * MIB;
const SUMMARY_END = new RegExp(STEPS_RECORDED.replace(' ', ' +'));
const MAX_TABLE_WARNINGS = 20;

interface Contents extends Pick<Profile, 'steps' | 'warnings' | 'outOfMemory' | 'cwd'> {
  sections: Section[];
  /** The number of the line that names our format, if there is one. */
  formatLine: number | null;
  hasEnd: boolean;
}

function scan(lines: string[]): Contents {
  const contents: Contents = {
    sections: [],
    steps: 0,
    warnings: [],
    outOfMemory: null,
    formatLine: null,
    hasEnd: false,
  };
  const builder = new SectionBuilder();
  const lastSummaryEnd = lines.findLastIndex((text) => SUMMARY_END.test(text));
  let readLine = lineReader(undefined);
  let inSummary = false;
  for (let at = 0; at < lines.length; at++) {
    const text = lines[at] ?? '';
    if (text === '') continue;
    const line = readLine(text);
    if (line.type === 'steps') {
      contents.steps = line.steps;
      inSummary = false;
    }
    if (inSummary) continue;
    if (line.type === 'format') {
      if (line.version !== String(FORMAT_VERSION)) {
        const versions = `format version ${line.version}, and this tfjs-memlab reads version ${FORMAT_VERSION}`;
        throw new InputError(`line ${at + 1}: the report has ${versions}. Read it with a newer tfjs-memlab`);
      }
      contents.formatLine = at + 1;
      contents.hasEnd = false;
      inSummary = at < lastSummaryEnd;
    }
    if (line.type === 'folder') {
      contents.cwd = line.cwd;
      readLine = lineReader(line.cwd);
    }
    if (line.type === 'warning') contents.warnings.push(line.message);
    if (line.type === 'failure') contents.outOfMemory = line.outOfMemory;
    if (line.type === 'end') contents.hasEnd = true;
    builder.add(line, text);
  }
  const { sections, unreadRows } = builder.finish();
  if (unreadRows > 0) {
    contents.warnings.push(`${formatCount(unreadRows, 'row')} stand outside every table, and are not counted.`);
  }
  return { ...contents, sections };
}

/** A snapshot with no title is labelled by its position. A title that comes again gets a number, so each label is unique. */
function labeller(): (title: string | null, at: number) => Pick<Snapshot, 'label' | 'step'> {
  const uses = new Map<string, number>();
  return (title, at) => {
    const step = title === null ? null : / \(step (\d{1,15})\)$/.exec(title);
    const name = title === null ? String(at + 1) : unspell(title.slice(0, step?.index));
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return { label: use === 1 ? name : `${name} #${use}`, step: step && Number(step[1]) };
  };
}

function whyNotAReport(lines: string[]): string {
  const start = lines.slice(0, 2).join('');
  if (/^[{[]\s*["{]/.test(start)) return 'this is JSON, not a memory report. Give the capture or the memprofile.txt';
  if (lines.some((line) => /Max usage|active_bytes|reserved_bytes/.test(line))) {
    return "this is the output of pytorch_memlab's line profiler, which lists no tensors. Give that of MemReporter";
  }
  return 'this is not a memprofile.txt or a pytorch_memlab report: it has no table of tensors under "Storage on DEVICE"';
}

/** Reads our memprofile.txt or a pytorch_memlab report, however it was saved or pasted. */
export function readMemprofile(bytes: Uint8Array): Profile {
  if (bytes.length > MAX_MEMPROFILE_BYTES) {
    throw new InputError(`the file is past the limit of ${formatBytes(MAX_MEMPROFILE_BYTES)} for a text report`);
  }
  const lines = plainLines(bytes);
  const { sections, formatLine, hasEnd, warnings, ...facts } = scan(lines);
  // A last header with no rows under it means that the paste was cut there, unless the file is known to be whole.
  while (!hasEnd && sections.at(-1)?.tables.length === 0) sections.pop();
  if (sections.length === 0 && !(formatLine && hasEnd)) {
    throw new InputError(
      formatLine ? `the report that begins on line ${formatLine} ends before its first snapshot` : whyNotAReport(lines),
    );
  }
  if (formatLine && !hasEnd) warnings.push('The report is cut short, so snapshots and warnings may be missing.');

  const problems: string[] = [];
  const labelOf = labeller();
  const snapshots = sections.map(({ title, tables }, at): Snapshot => {
    const { label, step } = labelOf(title, at);
    const devices = tables.map((table) => {
      const place = `Snapshot ${label}${table.device === null ? '' : ` on ${table.device}`}`;
      return deviceOf(table, (problem) => problems.push(`${place}: ${problem}`));
    });
    return { label, step, devices };
  });
  const unsaid = problems.splice(MAX_TABLE_WARNINGS).length;
  if (unsaid > 0) problems.push(`There are ${formatCount(unsaid, 'more warning')} like these.`);

  const isOurs = formatLine || snapshots.some(({ devices }) => devices.some((device) => !('roundingBytes' in device)));
  return {
    source: isOurs ? 'memprofile.txt' : 'pytorch_memlab',
    ...facts,
    snapshots,
    requested: [],
    warnings: [...warnings, ...problems],
    leaks: null,
    recording: null,
  };
}
