import type uPlot from 'uplot';
import type { Phase } from '../../../src/core/records.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData, PageOp } from '../page-data.js';
import { CHART_HELP, Chart } from './chart.js';
import { element, fillSection, swatch, titleBar } from './dom.js';
import { canvasFont, colour } from './paint.js';
import { axis, levels, WHOLE_TICKS } from './plot-options.js';

/** Ops in a row that share a label, numbered from 1. */
type Stretch = { label: string; first: number; last: number };

const PHASE_TITLES: Record<Phase, string> = {
  outside: 'between passes',
  forward: 'forward',
  backward: 'backward',
  update: 'update',
};
const STRIP_HEIGHT = 20;
const MIN_LABEL_CHARACTERS = 5;

function stretchesOf(ops: PageOp[], labelOf: (op: PageOp) => string): Stretch[] {
  const stretches: Stretch[] = [];
  ops.forEach((op, at) => {
    const open = stretches.at(-1);
    // The same layer in another phase is another stretch.
    if (open?.label === labelOf(op) && ops[at - 1]?.[2] === op[2]) open.last = at + 1;
    else stretches.push({ label: labelOf(op), first: at + 1, last: at + 1 });
  });
  return stretches;
}

/** As much of `label` as fits: its last part, then that part's start. */
function fitted(pen: CanvasRenderingContext2D, label: string, width: number): string {
  const fits = (text: string): boolean => pen.measureText(text).width <= width;
  if (!fits('m'.repeat(MIN_LABEL_CHARACTERS - 2))) return '';
  const name = fits(label) ? label : label.slice(label.lastIndexOf('/') + 1);
  if (fits(name)) return name;
  for (let length = name.length - 1; length >= MIN_LABEL_CHARACTERS; length--) {
    if (fits(`${name.slice(0, length)}…`)) return `${name.slice(0, length)}…`;
  }
  return '';
}

/** A row of labelled boxes above the chart. `row` counts upwards from 1. */
function drawStrip(view: uPlot, stretches: Stretch[], row: number, isOfPhases: boolean): void {
  const { ctx: pen, bbox } = view;
  const unit = devicePixelRatio;
  const [top, height] = [bbox.top - row * (STRIP_HEIGHT + 2) * unit, STRIP_HEIGHT * unit];
  const place = (x: number): number =>
    Math.min(bbox.left + bbox.width, Math.max(bbox.left, view.valToPos(x, 'x', true)));
  const [box, ink, wash] = [colour(isOfPhases ? 'muted' : 'rule'), colour(isOfPhases ? 'card' : 'ink'), colour('wash')];
  pen.save();
  Object.assign(pen, {
    font: canvasFont(11.5 * unit, isOfPhases ? 600 : 400),
    textAlign: 'center',
    textBaseline: 'middle',
  });
  for (const { label, first, last } of stretches) {
    const left = place(first - 0.5);
    const width = place(last + 0.5) - left;
    if (label === '' || width <= 0) continue;
    pen.fillStyle = wash;
    if (isOfPhases && label === PHASE_TITLES.backward) pen.fillRect(left, bbox.top, width, bbox.height);
    pen.fillStyle = box;
    pen.fillRect(left, top, width > 3 * unit ? width - unit : width, height);
    pen.fillStyle = ink;
    pen.fillText(fitted(pen, label, width - 6 * unit), left + width / 2, top + height / 2 + unit);
  }
  pen.restore();
}

/** The largest step op by op, under strips that name its phases and layers. */
export function showAnatomy({ anatomy, texts }: PageData): void {
  if (!anatomy || anatomy.ops.length === 0) return;
  const { step, ops } = anatomy;
  const phases = stretchesOf(ops, ([, , phase]) => (phase === 'outside' ? '' : PHASE_TITLES[phase]));
  const layers = stretchesOf(ops, ([, layer]) => texts[layer] ?? '');
  const peaks = ops.map(([, , , , peakBytes]) => peakBytes);
  const highest = peaks.indexOf(Math.max(...peaks));
  const chart = new Chart('The largest step, op by op');
  const [caption, after, during] = [element('b'), element('b'), element('b')];
  const key = (kind: string, title: string, value: HTMLElement): HTMLElement =>
    element('div', {}, element('span', {}, swatch(kind), title), value);
  fillSection(
    'anatomy',
    titleBar(element('h2', {}, `Anatomy of the largest step: step ${step}`), chart.resetButton),
    chart.element,
    element('p', { class: 'read-out' }, caption),
    element('div', { class: 'legend' }, key('after', 'after the op', after), key('during', 'while it ran', during)),
    element('p', { class: 'note help' }, `All tensors, over ${formatCount(ops.length, 'op')}. ${CHART_HELP}`),
  );
  const area = (name: string): uPlot.Series => ({
    paths: levels,
    width: 1,
    stroke: () => colour(name),
    fill: () => colour(name),
  });
  chart.draw({
    xs: ops.map((_, at) => at + 1),
    margin: 0.5,
    xAxis: axis({ incrs: WHOLE_TICKS, grid: { show: false }, size: 30, gap: 7, space: 70 }),
    series: [
      [area('during'), peaks],
      [area('after'), ops.map(([, , , afterBytes]) => afterBytes)],
    ],
    marked: highest,
    topPadding: 2 * (STRIP_HEIGHT + 2) + 2,
    drawBehind(view) {
      drawStrip(view, phases, 2, true);
      drawStrip(view, layers, 1, false);
    },
    readOut(at) {
      const [op = 0, layer = 0, phase = 'outside', afterBytes = null, peakBytes = null] = ops[at] ?? [];
      const where = `${texts[op]}${layer === 0 ? '' : ` in ${texts[layer]}`}, ${PHASE_TITLES[phase]}`;
      caption.textContent = `Op ${at + 1}: ${where}${at === highest ? " (the step's peak)" : ''}`;
      after.textContent = formatBytes(afterBytes);
      during.textContent = formatBytes(peakBytes);
      return `${caption.textContent}, ${during.textContent}`;
    },
  });
}
