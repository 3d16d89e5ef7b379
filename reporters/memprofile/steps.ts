import { CATEGORIES, totalOf } from '../../src/core/categories.js';
import { NONE } from '../../src/core/memprofile-text.js';
import { totalAllocated } from '../../src/core/reading.js';
import type { TimelinePoint } from '../../src/core/timeline.js';
import { formatCount, formatMemlabSize } from '../../src/core/units.js';

const MAX_ROWS = 200;

function size(bytes: number | null | undefined): string {
  return bytes === null || bytes === undefined ? NONE : formatMemlabSize(bytes);
}

const COLUMNS: [heading: string, cell: (point: TimelinePoint) => string][] = [
  ['Step', ({ kind, step }) => (kind === 'sample' ? NONE : String(step))],
  ['Kind', ({ kind }) => kind],
  ['Time', ({ timeMs }) => `${(timeMs / 1000).toFixed(2)}s`],
  ['Forward', ({ forward }) => size(forward?.tensorBytes)],
  ['Backward', ({ backward }) => size(backward?.tensorBytes)],
  ['Peak', ({ peak }) => size(totalOf(peak))],
  ['At end', ({ rest }) => size(totalOf(rest))],
  ['Tensors', ({ tensorCount }) => String(tensorCount)],
  ['Allocated', ({ reading }) => size(totalAllocated(reading))],
  ...CATEGORIES.map((name): (typeof COLUMNS)[number] => [name, ({ rest }) => size(rest[name])]),
];

/** The first point, the last, and the highest of each stretch between them. */
function thinned(points: TimelinePoint[]): TimelinePoint[] {
  if (points.length <= MAX_ROWS) return points;
  const stride = Math.ceil((points.length - 2) / (MAX_ROWS - 2));
  const kept = points.slice(0, 1);
  for (let at = 1; at < points.length - 1; at += stride) {
    const stretch = points.slice(at, Math.min(at + stride, points.length - 1));
    kept.push(stretch.reduce((highest, point) => (totalOf(point.peak) > totalOf(highest.peak) ? point : highest)));
  }
  return [...kept, ...points.slice(-1)];
}

/** Leaves out each sample that the next step's peak exceeds, since it adds nothing. */
function withoutPassingSamples(points: TimelinePoint[]): TimelinePoint[] {
  let nextStepPeak = -1;
  const isShown = ({ kind, peak }: TimelinePoint): boolean => {
    if (kind !== 'sample') nextStepPeak = totalOf(peak);
    return kind !== 'sample' || totalOf(peak) > nextStepPeak;
  };
  return points.toReversed().filter(isShown).reverse();
}

export function stepTableLines(allPoints: TimelinePoint[]): string[] {
  const timeline = withoutPassingSamples(allPoints);
  if (timeline.length === 0) return [];
  const points = thinned(timeline);
  const recorded = timeline.reduce((sum, { covers }) => sum + covers, 0);
  const columns = COLUMNS.map(([heading, cell]) => {
    const cells = [heading, ...points.map(cell)];
    const width = Math.max(...cells.map(({ length }) => length));
    return cells.map((text) => text.padStart(width));
  });
  const folded = `${formatCount(recorded, 'row')} are folded into ${points.length}, each the highest of its stretch.`;
  return [
    'Steps: tensor memory in each step, and what was alive and allocated at its end',
    ...(recorded > points.length ? [`${folded} The capture has every step.`] : []),
    ...Array.from({ length: points.length + 1 }, (_, at) => columns.map((cells) => cells[at]).join('  ')),
    '',
  ];
}
