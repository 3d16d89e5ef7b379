import type uPlot from 'uplot';
import { formatBytes } from '../../../src/core/units.js';
import { canvasFont, colour } from './paint.js';

/** Round in the units that they are printed in. */
const BYTE_TICKS = [0, 1, 2, 3, 4, 5].flatMap((power) =>
  [1, 2, 5, 10, 20, 50, 100, 256, 512].map((times) => times * 1024 ** power),
);

export function axis(options: uPlot.Axis): uPlot.Axis {
  const rule = { stroke: () => colour('rule'), width: 1 };
  const fonts = { font: canvasFont(12), labelFont: canvasFont(12) };
  return { stroke: () => colour('muted'), grid: rule, ticks: { ...rule, size: 4 }, ...fonts, ...options };
}

export function byteAxis(): uPlot.Axis {
  const values = (_plot: uPlot, ticks: number[]): string[] =>
    ticks.map((bytes) => formatBytes(bytes).replace(/\.00|(?<=\.\d)0/, ''));
  return axis({ incrs: BYTE_TICKS, values, size: 68, space: 40 });
}

/** Halfway from a point to the next, in canvas pixels. The first and the last reach to the ends of the axis. */
export function edgeAfter(plot: uPlot, at: number): number {
  const [left, right] = [plot.data[0][at], plot.data[0][at + 1]];
  if (left === undefined) return plot.bbox.left;
  return right === undefined ? plot.bbox.left + plot.bbox.width : plot.valToPos((left + right) / 2, 'x', true);
}

/** Draws each point as a level that reaches halfway to its neighbours, so nothing between them is made up. */
export const levels: uPlot.Series.PathBuilder = (plot, series, first, last) => {
  const [xs, ys] = [plot.data[0], plot.data[series] ?? []];
  const edge = (at: number): number => edgeAfter(plot, at);
  const [from, to] = [Math.max(0, first - 1), Math.min(xs.length - 1, last + 1)];
  const stroke = new Path2D();
  for (let at = from; at <= to; at++) {
    const value = ys[at];
    if (typeof value !== 'number') continue;
    const y = plot.valToPos(value, 'y', true);
    stroke[typeof ys[at - 1] === 'number' ? 'lineTo' : 'moveTo'](edge(at - 1), y);
    stroke.lineTo(edge(at), y);
  }
  const fill = new Path2D(stroke);
  const floor = plot.valToPos(0, 'y', true);
  fill.lineTo(edge(to), floor);
  fill.lineTo(edge(from - 1), floor);
  return { stroke, fill };
};
