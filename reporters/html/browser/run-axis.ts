// Where the timeline's points lie along the axis of the run's chart.
import type uPlot from 'uplot';
import { totalOf } from '../../../src/core/categories.js';
import type { PagePoint } from '../page-data.js';
import { axis } from './plot-options.js';
import type { Range } from './zoom.js';

export interface Placed {
  /** Its position in the timeline. */
  at: number;
  x: number;
  point: PagePoint;
}

export interface RunAxis {
  placed: Placed[];
  margin: number;
  xAxis: uPlot.Axis;
}

const LOOK: uPlot.Axis = { grid: { show: false }, size: 30, gap: 7, space: 70 };
const WHOLE_TICKS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((times) => times * 10 ** power)).flat();
/** In seconds, and round in the unit that they are printed in. */
const TIME_TICKS = [
  ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30],
  ...[1, 2, 5, 10, 30, 60, 120, 360, 720].map((minutes) => minutes * 60),
  ...WHOLE_TICKS.map((days) => days * 86_400),
];

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, apart: number): string[] {
  const [unit, length] = Object.entries({ d: 86_400, h: 3600, min: 60 }).find(([, own]) => apart >= own) ?? ['s', 1];
  return ticks.map((seconds) => `${seconds / length} ${unit}`);
}

/** A sample is placed between two steps. It is drawn only if it is higher than the next step, or at the end than the last. */
export function byStep(timeline: PagePoint[]): RunAxis {
  const placed: Placed[] = [];
  let next = timeline.findLast(({ kind }) => kind !== 'sample');
  for (const [at, point] of [...timeline.entries()].reverse()) {
    if (point.kind !== 'sample') {
      next = point;
      placed.push({ at, x: point.step, point });
    } else if (!next || point.failedStep !== undefined || totalOf(point.peak) > totalOf(next.peak)) {
      placed.push({ at, x: point.step + 0.5 + at / (4 * timeline.length), point });
    }
  }
  return { placed: placed.reverse(), margin: 0.5, xAxis: axis({ ...LOOK, incrs: WHOLE_TICKS }) };
}

export function byTime(timeline: PagePoint[]): RunAxis {
  // Times are whole milliseconds, and the chart needs each point to come after the last.
  const placed = timeline.map((point, at) => ({ at, x: (point.timeMs + at / timeline.length) / 1000, point }));
  return {
    placed,
    margin: ((placed.at(-1)?.x ?? 0) - (placed[0]?.x ?? 0)) / 500 || 0.5,
    xAxis: axis({ ...LOOK, incrs: TIME_TICKS, values: timeLabels }),
  };
}

/** The stretch of `to` that holds the same points as `range` does of `from`. */
export function sameStretch([min, max]: Range, from: RunAxis, to: RunAxis): Range {
  const inView = from.placed.filter(({ x }) => x >= min && x <= max);
  const first = inView[0] ?? from.placed.findLast(({ x }) => x < min);
  const last = inView.at(-1) ?? from.placed.find(({ x }) => x > max);
  const left = to.placed.findLast(({ at }) => at <= (first?.at ?? 0)) ?? to.placed[0];
  const right = to.placed.find(({ at }) => at >= (last?.at ?? Infinity)) ?? to.placed.at(-1);
  const [start, end] = [left?.x ?? 0, right?.x ?? 0];
  const room = Math.min(to.margin, (end - start) / (2 * Math.max(1, inView.length))) || to.margin;
  return [start - room, end + room];
}
