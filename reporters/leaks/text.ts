import type { DisposedUse, LeakedTensors, LeakFinding, LeakReport } from '../../src/core/leaks/report.js';
import { printable } from '../../src/core/printable.js';
import { formatSite, type Site } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { wrapped } from '../text/wrap.js';
import { adviceFor, toSettle } from './advice.js';
import { describeDisposedUse } from './disposed-uses.js';
import {
  describeAmount,
  describeEvidence,
  describeHeadroom,
  describePlace,
  describeRate,
  describeVerdict,
} from './wording.js';

/** A few lines of a file, from the line numbered `first`. */
export interface Excerpt {
  first: number;
  lines: string[];
}

export interface Surroundings {
  cwd: string | undefined;
  /** `changed` where the file is no longer the one that ran. */
  excerptOf(site: Site): Excerpt | 'changed' | null;
}

/** Of an excerpt, on each side of its line. */
export const LINES_AROUND = 2;
const SHOWN_FINDINGS = 20;
const SHOWN_CALLERS = 3;
const LONGEST_LINE = 110;

function field(name: string, text: string): string {
  return wrapped(`   ${name.padEnd(10)}`, text);
}

function renderExcerpt(site: Site, { excerptOf }: Surroundings, linesAround = LINES_AROUND): string {
  const excerpt = excerptOf(site);
  if (excerpt === null) return '';
  if (excerpt === 'changed') return '   (The file has changed since the run.)\n';
  const width = String(excerpt.first + excerpt.lines.length).length;
  const rows = excerpt.lines.map((line, at) => {
    const number = excerpt.first + at;
    const text =
      printable(line.slice(0, LONGEST_LINE).replaceAll('\t', '  ')) + (line.length > LONGEST_LINE ? '...' : '');
    return `${`   ${number === site.line ? '>' : ' '} ${String(number).padStart(width)} | ${text}`.trimEnd()}\n`;
  });
  return rows.filter((_row, at) => Math.abs(excerpt.first + at - site.line) <= linesAround).join('');
}

/** Whether one excerpt shows both. */
function isNear(a: Site, b: Site | null): boolean {
  return a.file === b?.file && Math.abs(a.line - b.line) <= LINES_AROUND;
}

function describeRow({ op, shape, dtype, count, bytes }: LeakedTensors): string {
  const size = bytes === 0 && !shape.includes(0) ? "sharing other tensors' memory" : formatBytes(bytes);
  return `${count} x ${op} ${dtype}[${shape.join(', ')}], ${size}`;
}

function describeCallers({ stack, site }: LeakFinding, cwd: string | undefined): string {
  const lines = new Set(stack.filter(({ owner }) => owner === 'user').map((frame) => formatSite(frame, cwd)));
  if (site) lines.delete(formatSite({ file: site.file, line: site.line }, cwd));
  return [...lines].slice(0, SHOWN_CALLERS).join(', from ');
}

/** What is said of a finding under its heading, here and on the page. A fact with no name goes on from the last. */
export function factsOf(
  finding: LeakFinding,
  cwd: string | undefined,
  evidence = describeEvidence(finding),
): [name: string, text: string][] {
  const { origin, causeSite, rows, growth, tensors } = finding;
  const others = tensors - rows.reduce((count, row) => count + row.count, 0);
  const listed = [...rows.map(describeRow), ...(others > 0 ? [`and ${formatCount(others, 'other')}`] : [])];
  const facts: [name: string, text: string | null][] = [
    ['Made in', origin && formatSite(origin, cwd)],
    ['Caused at', causeSite && formatSite(causeSite, cwd)],
    ['Called at', describeCallers(finding, cwd)],
    ['Left', describeAmount(finding)],
    ...listed.map((row): [string, string] => ['', row]),
    ['Growth', growth && [describeRate(growth), describeHeadroom(growth)].filter(Boolean).join(', ')],
    ['Evidence', evidence],
    ['To settle', toSettle(finding)],
    ['Fix', adviceFor(finding).fix],
  ];
  return facts.flatMap(([name, text]) => (text ? [[name, text]] : []));
}

/** Renders one finding. `evidence`, where given, is printed in place of the finding's own. */
export function renderFinding(finding: LeakFinding, around: Surroundings, evidence?: string): string {
  const { site, origin, causeSite } = finding;
  const excerpts: Record<string, Site | null> = {
    'Made in': origin,
    'Caused at': causeSite && isNear(causeSite, site) ? null : causeSite,
  };
  const excerpt = (place: Site | null | undefined): string => (place ? renderExcerpt(place, around) : '');
  return [
    `${finding.verdict} at ${describePlace(finding, around.cwd)}: ${adviceFor(finding).title}\n`,
    excerpt(site),
    ...factsOf(finding, around.cwd, evidence).map(([name, text]) => field(name, text) + excerpt(excerpts[name])),
  ].join('');
}

function renderDisposedUse(use: DisposedUse, around: Surroundings): string {
  const { heading, facts } = describeDisposedUse(use, around.cwd);
  const excerpts: Record<string, Site | null> = { 'Made at': use.made, 'Freed at': use.disposed };
  const excerpt = (site: Site | null | undefined): string => (site ? renderExcerpt(site, around, 0) : '');
  const lines = facts.map(([name, text]) => field(name, text) + excerpt(excerpts[name]));
  return `${heading}\n${use.used ? renderExcerpt(use.used, around) : ''}${lines.join('')}`;
}

export function renderLeaksText(report: LeakReport, around: Surroundings): string {
  const { findings, disposedUses, notes } = report;
  const sections = [
    `Leaks: ${describeVerdict(report)}\n${notes.map((note) => wrapped('', note)).join('')}`,
    // These come first, since their errors can cause leaks.
    ...disposedUses.slice(0, SHOWN_FINDINGS).map((use) => renderDisposedUse(use, around)),
    ...findings.slice(0, SHOWN_FINDINGS).map((finding, at) => `${at + 1}. ${renderFinding(finding, around)}`),
  ];
  const more = findings.length - SHOWN_FINDINGS;
  if (more > 0) sections.push(`And ${more} smaller. --format json lists them all.\n`);
  if (findings.some(({ site }) => site?.inferred) || disposedUses.some(({ made }) => made?.inferred)) {
    sections.push('A line marked ~ was carried over from a like call. `tfjs-memlab leaks SCRIPT` reads each stack.\n');
  }
  return sections.join('\n');
}
