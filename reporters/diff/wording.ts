// What the text and the Markdown diff say. Cells are plain text, which each of them escapes in its own way.
import stringify from 'fast-json-stable-stringify';
import { CATEGORIES } from '../../src/core/categories.js';
import { isRemainder } from '../../src/core/diff/candidates.js';
import type { BeforeAfter, Comparison, Diff, DiffRow } from '../../src/core/diff/diff.js';
import { stableName } from '../../src/core/diff/names.js';
import { formatShape } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatChange, formatCount, formatShare } from '../../src/core/units.js';

export const FIGURE_HEADINGS = ['', 'Before', 'After', 'Change'];
export const ROW_HEADINGS = ['Change', '', 'Name', 'Category', 'Shape', 'Count', 'Before', 'After', 'Line'];
export const RIGHT_ALIGNED = ['Change', 'Count', 'Before', 'After'];
/** From this many, rows that differ only in their counters are shown as one. */
const MANY_ALIKE = 4;
const USUAL_DTYPE = 'float32';

export interface Cells {
  cells: string[];
  growth: number;
}

export function growthOf({ before, after }: BeforeAfter<number | null>): number {
  return before === null || after === null ? 0 : after - before;
}

function fromTo(before: string, after: string): string {
  return before === after ? after : `${before} → ${after}`;
}

export function inputsOf({ inputs }: Diff): string {
  return fromTo(inputs.before, inputs.after);
}

export function titleOf({ from, to, step }: Comparison): string {
  const nameOf = (label: string, at: number | null): string => {
    if (/^\d+$/.test(label)) return `snapshot ${label}`;
    return at === null || label.startsWith('step:') ? label : `${label} (step ${at})`;
  };
  return fromTo(nameOf(from, step.before), nameOf(to, step.after));
}

export function verdictOf({ tensorBytes, rows, rounded }: Comparison): string {
  const growth = growthOf(tensorBytes);
  const size = Math.abs(growth);
  if (rows.length === 0) return `no change in the tensors${rounded ? ' beyond the rounding of their sizes' : ''}`;
  if (size === 0) return `the tensors' total is the same, but ${formatCount(rows.length, 'row')} changed`;
  const details = [
    ...(tensorBytes.before > 0 ? [formatShare(size, tensorBytes.before)] : []),
    ...(rounded || size < 1024 ? [] : [formatCount(size, 'byte')]),
  ];
  const amount = `${rounded ? 'about ' : ''}${formatBytes(size)}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
  return `the tensors ${growth > 0 ? 'grew' : 'shrank'} by ${amount}`;
}

export function budgetVerdictOf({ budget, tensorBytes }: Comparison): string | null {
  if (!budget) return null;
  const allowed = `the allowed growth of ${formatBytes(budget.allowedBytes)}`;
  if (!budget.broken) return `Within ${allowed}.`;
  return `Over budget: ${formatBytes(growthOf(tensorBytes) - budget.allowedBytes)} more than ${allowed}.`;
}

export function figureCells(comparison: Comparison): Cells[] {
  const { tensorBytes, categories, gapBytes, gap, allocatedBytes, devices } = comparison;
  const figure = (name: string, bytes: BeforeAfter<number | null>): Cells => {
    const growth = growthOf(bytes);
    const change = bytes.before === null || bytes.after === null ? '' : growth === 0 ? '0' : formatChange(growth);
    return { cells: [name, formatBytes(bytes.before), formatBytes(bytes.after), change], growth };
  };
  const causes = gap.filter(({ bytes }) => growthOf(bytes) !== 0);
  return [
    figure('Tensors', tensorBytes),
    ...CATEGORIES.map((name) => figure(`  ${name}`, categories[name])),
    figure('Gap', gapBytes),
    ...(gap.length > 1 ? causes : []).map(({ cause, bytes }) => figure(`  ${cause}`, bytes)),
    figure('Allocated', allocatedBytes),
    ...(devices.length > 1 ? devices : []).map(({ device, tensorBytes }) =>
      figure(`Tensors on ${device}`, tensorBytes),
    ),
  ];
}

export function tallyOf(rows: DiffRow[]): string {
  const tally = (['added', 'removed', 'changed'] as const).flatMap((change) => {
    const count = rows.filter((row) => row.change === change).length;
    return count === 0 ? [] : `${formatCount(count, 'row')} ${change}`;
  });
  return `${tally.join(', ')}${rows.length > 1 ? ', largest change first' : ''}`;
}

function withLikeRowsMerged(rows: DiffRow[]): DiffRow[] {
  const groups = new Map<string, DiffRow[]>();
  for (const row of rows) {
    const { name, change, category, shape, was, site, layer } = row;
    const isNumbered = layer === null && stableName(name) !== name;
    const key = isNumbered ? stringify([stableName(name), change, category, `${shape} ${was?.shape}`, site]) : '';
    const group = groups.get(key) ?? [];
    group.push(row);
    groups.set(key, group);
  }
  const merged = [...groups].flatMap(([key, group]) => {
    const [first] = group;
    if (!first || key === '' || group.length < MANY_ALIKE) return group;
    const sum = (field: 'bytes' | 'count'): BeforeAfter => ({
      before: group.reduce((total, row) => total + row[field].before, 0),
      after: group.reduce((total, row) => total + row[field].after, 0),
    });
    return {
      ...first,
      name: `${first.name} and ${group.length - 1} like it`,
      bytes: sum('bytes'),
      count: sum('count'),
    };
  });
  return merged.sort((a, b) => Math.abs(growthOf(b.bytes)) - Math.abs(growthOf(a.bytes)));
}

function cellsOf(row: DiffRow): Cells {
  const { name, category, shape, dtype, change, bytes, count, owner, site, inferred, was } = row;
  const growth = growthOf(bytes);
  const types = dtype === null ? USUAL_DTYPE : fromTo(was?.dtype ?? dtype, dtype);
  const shapes = fromTo(formatShape(was?.shape ?? shape), formatShape(shape));
  const counts = was ? fromTo(String(count.before), String(count.after)) : String(count.before + count.after);
  const cells = [
    formatChange(growth),
    change,
    owner === null ? name : `${name}(->${owner})`,
    `${inferred ? '~' : ''}${fromTo(was?.category ?? category, category)}`,
    isRemainder(row) ? '' : types === USUAL_DTYPE ? shapes : `${shapes} ${types}`,
    isRemainder(row) ? '' : counts,
    change === 'added' ? '' : formatBytes(bytes.before),
    change === 'removed' ? '' : formatBytes(bytes.after),
    site ? formatSite(site, undefined) : '',
  ];
  return { cells, growth };
}

/** The `top` largest changes, and a sentence on the rest. */
export function rowCells(rows: DiffRow[], top: number): { shown: Cells[]; rest: string | null } {
  const merged = withLikeRowsMerged(rows);
  const rest = merged.slice(top);
  const growth = formatChange(rest.reduce((sum, { bytes }) => sum + growthOf(bytes), 0));
  return {
    shown: merged.slice(0, top).map(cellsOf),
    rest:
      rest.length === 0 ? null : `${formatCount(rest.length, 'smaller change')}, ${growth} in all. --top N lists more.`,
  };
}

export function notesOf({ comparisons }: Diff): string[] {
  const hasGuess = comparisons.some(({ rows }) => rows.some(({ inferred, site }) => inferred || site?.inferred));
  const isRounded = comparisons.some(({ rounded }) => rounded);
  return [
    ...(hasGuess ? ['~ marks a category or a line that is inferred.'] : []),
    ...(isRounded ? ["pytorch_memlab's sizes are rounded. No change within the rounding is shown."] : []),
  ];
}
