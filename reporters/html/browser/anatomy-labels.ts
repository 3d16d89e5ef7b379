// Where the ops of a step lie along the axis, and the names of its phases and layers around them.
import type uPlot from 'uplot';
import type { PageOp } from '../page-data.js';
import { canvasFont, colour } from './paint.js';
import { edgeAfter } from './plot-options.js';

/** Ops in a row that share a label and a phase. */
export interface OpSpan {
  label: string;
  first: number;
  last: number;
}

export const STRIP_HEIGHT = 22;
/** The width that the ops outside layers get, relative to that of all the layers. */
const OUTSIDE_LAYERS = 0.2;
const MIN_CHARACTERS = 4;
const MIN_UPRIGHT_WIDTH = 11;

export function spansOf(ops: PageOp[], labelOf: (op: PageOp) => string): OpSpan[] {
  const spans: OpSpan[] = [];
  ops.forEach((op, at) => {
    const open = spans.at(-1);
    if (open?.label === labelOf(op) && ops[at - 1]?.[2] === op[2]) open.last = at;
    else spans.push({ label: labelOf(op), first: at, last: at });
  });
  return spans;
}

/** Each layer gets the same width. If each op did, the update, with ten times the ops, would crowd out the forward pass. */
export function positionsOf(layers: OpSpan[]): number[] {
  const turns = layers.filter(({ label }) => label !== '').length;
  const outside = layers.reduce((sum, { label, first, last }) => sum + (label === '' ? last - first + 1 : 0), 0);
  let reached = 0;
  return layers.flatMap(({ label, first, last }) => {
    const length = last - first + 1;
    const width = label === '' ? Math.max(1, OUTSIDE_LAYERS * turns) / outside : 1 / length;
    reached += width * length;
    return Array.from({ length }, (_, at) => reached - width * (length - at - 0.5));
  });
}

/** As much of `label` as fits: its last parts, then the start of the very last. */
function fitted(pen: CanvasRenderingContext2D, label: string, width: number): string {
  const fits = (text: string): boolean => pen.measureText(text).width <= width;
  if (!fits('n'.repeat(MIN_CHARACTERS))) return '';
  const parts = label.split('/');
  while (parts.length > 1 && !fits(parts.join('/'))) parts.shift();
  const name = parts.join('/');
  if (fits(name)) return name;
  for (let length = name.length - 1; length >= MIN_CHARACTERS; length--) {
    if (fits(`${name.slice(0, length)}…`)) return `${name.slice(0, length)}…`;
  }
  return '';
}

function forEachVisible(
  view: uPlot,
  spans: OpSpan[],
  draw: (label: string, left: number, width: number) => void,
): void {
  const { ctx: pen, bbox } = view;
  const place = (at: number): number => Math.min(bbox.left + bbox.width, Math.max(bbox.left, edgeAfter(view, at)));
  for (const { label, first, last } of spans) {
    const [left, right] = [place(first - 1), place(last)];
    if (label === '' || right <= left) continue;
    pen.save();
    Object.assign(pen, { font: canvasFont(11.5 * devicePixelRatio), textAlign: 'center', textBaseline: 'middle' });
    draw(label, left, right - left);
    pen.restore();
  }
}

/** A row of labelled boxes above the chart. `row` counts upwards from 1. */
export function drawStrip(view: uPlot, spans: OpSpan[], row: number, colours: [box: string, text: string]): void {
  const { ctx: pen, bbox } = view;
  const unit = devicePixelRatio;
  const [top, height] = [bbox.top - row * STRIP_HEIGHT * unit, (STRIP_HEIGHT - 2) * unit];
  const [box, text] = colours.map(colour);
  forEachVisible(view, spans, (label, left, width) => {
    pen.fillStyle = box ?? '';
    pen.fillRect(left, top, width > 3 * unit ? width - unit : width, height);
    pen.fillStyle = text ?? '';
    pen.fillText(fitted(pen, label, width - 6 * unit), left + width / 2, top + height / 2 + unit);
  });
}

/** Names at the foot of the chart, each in its own column, and upright unless all of it fits across. */
export function drawColumns(view: uPlot, spans: OpSpan[]): void {
  const { ctx: pen, bbox } = view;
  const unit = devicePixelRatio;
  const [ink, divider, halo] = [colour('ink'), colour('hatch'), colour('after')];
  forEachVisible(view, spans, (label, left, width) => {
    if (width < MIN_UPRIGHT_WIDTH * unit) return;
    pen.fillStyle = divider;
    pen.fillRect(left + width - unit, bbox.top, unit, bbox.height);
    const fitsAcross = pen.measureText(label).width <= width - 8 * unit;
    pen.translate(left + width / 2, bbox.top + bbox.height - (fitsAcross ? 12 : 6) * unit);
    if (!fitsAcross) pen.rotate(-Math.PI / 2);
    const text = fitsAcross ? label : fitted(pen, label, bbox.height - 12 * unit);
    Object.assign(pen, { fillStyle: ink, strokeStyle: halo, lineWidth: 1.5 * unit, lineJoin: 'round' });
    pen.textAlign = fitsAcross ? 'center' : 'left';
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
  });
}
