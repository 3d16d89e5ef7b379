import uPlot from 'uplot';
import { button, element } from './dom.js';
import { colour } from './paint.js';
import { byteAxis } from './plot-options.js';
import { listenToTouch } from './touch.js';
import { pinched, type Range, scaled, within } from './zoom.js';

export interface Plot {
  xs: number[];
  /** How far the axis runs beyond the first and the last point. */
  margin: number;
  xAxis: uPlot.Axis;
  series: [options: uPlot.Series, values: (number | null)[]][];
  /** The point that starts out marked. */
  marked: number;
  topPadding?: number;
  /** The point that is drawn at `x`, where that is not the nearest. */
  pointAt?(x: number): number;
  /** Draws over the series, in canvas pixels. */
  drawLabels?(plot: uPlot): void;
  /** Shows the figures of the point that is hovered over or marked, and returns them in words. */
  readOut(at: number): string;
  onChoose?(at: number): void;
}

const HEIGHT = 270;
const [ZOOM_IN, ZOOM_OUT] = [0.5, 2];
export const CHART_HELP = 'Drag or pinch to zoom. Keys: ← → Home End move, + and − zoom.';

function wholeOf({ xs, margin }: Plot): Range {
  return [(xs[0] ?? 0) - margin, (xs.at(-1) ?? 0) + margin];
}

/** A uPlot chart that follows the page's size and colours, and works as a slider from the keyboard. */
export class Chart {
  readonly element: HTMLElement;
  readonly #resetButton = button('Reset zoom', () => this.#zoomTo(null));
  readonly zoomButtons = element(
    'div',
    { class: 'zoom' },
    this.#resetButton,
    button('−', () => this.#zoomBy(ZOOM_OUT), { 'aria-label': 'Zoom out' }),
    button('+', () => this.#zoomBy(ZOOM_IN), { 'aria-label': 'Zoom in' }),
  );
  /** The stretch in view, or null for all there is. It outlasts a redraw. */
  zoom: Range | null = null;
  #drawn: { plot: Plot; view: uPlot } | null = null;
  #marked = 0;

  constructor(label: string) {
    this.element = element('div', { class: 'chart', role: 'slider', tabindex: '0', 'aria-label': label });
    this.element.addEventListener('keydown', (event) => this.#onKey(event));
    listenToTouch(this.element, {
      onDrag: (stretch, isLifted) => this.#onDrag(stretch, isLifted),
      onPinch: (from, to) => this.#zoomTo(pinched(this.#inView(), this.#places(from), this.#places(to))),
    });
    new ResizeObserver(() => this.#drawn?.view.setSize(this.#size())).observe(this.element);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#drawn?.view.redraw(true, true));
  }

  draw(plot: Plot): void {
    const { xs, series } = plot;
    const { left = -1, top = -1 } = this.#drawn?.view.cursor ?? {};
    const options: uPlot.Options = {
      ...this.#size(),
      padding: [plot.topPadding ?? 12, 26, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: true, y: false, dist: 6, setScale: false } },
      scales: {
        x: { time: false, range: () => this.#inView() },
        y: { range: (_view, _min, max) => [0, 1.06 * max || 1] },
      },
      axes: [plot.xAxis, byteAxis()],
      series: [{}, ...series.map(([own]) => ({ points: { show: false }, ...own }))],
      hooks: {
        ready: [(view) => left >= 0 && view.setCursor({ left, top })],
        draw: [(view) => plot.drawLabels?.(view), (view) => this.#drawMark(view)],
        setCursor: [() => void plot.readOut(this.#pointedAt())],
        setSelect: [(view) => this.#zoomToSelection(view)],
      },
    };
    this.#drawn?.view.destroy();
    this.zoom &&= within(this.zoom, wholeOf(plot));
    this.#resetButton.hidden = this.zoom === null;
    const view = new uPlot(options, [xs, ...series.map(([, values]) => values)], this.element);
    view.over.addEventListener('click', () => this.#choose(this.#pointedAt()));
    view.over.addEventListener('dblclick', () => this.#zoomTo(null));
    this.#drawn = { plot, view };
    this.element.ariaValueMin = '0';
    this.element.ariaValueMax = String(xs.length - 1);
    this.#describe(plot.marked);
  }

  /** Marks a point, and brings it into view unless the pointer is on it. */
  mark(at: number): void {
    if (!this.#drawn) return;
    const { plot, view } = this.#drawn;
    const isPointedAt = (view.cursor.left ?? -1) >= 0 && at === this.#pointedAt();
    this.#describe(at);
    const [min, max] = this.#inView();
    const x = plot.xs[at] ?? 0;
    if ((x < min || x > max) && !isPointedAt) this.#zoomTo([x - (max - min) / 2, x + (max - min) / 2]);
    else view.redraw(false);
  }

  #describe(at: number): void {
    this.#marked = at;
    this.element.ariaValueNow = String(at);
    this.element.ariaValueText = this.#drawn?.plot.readOut(at) ?? '';
  }

  #size(): { width: number; height: number } {
    return { width: this.element.clientWidth, height: HEIGHT };
  }

  #inView(): Range {
    return this.zoom ?? (this.#drawn ? wholeOf(this.#drawn.plot) : [0, 1]);
  }

  /** The point under the pointer, or else the marked one. */
  #pointedAt(): number {
    const left = this.#drawn?.view.cursor.left ?? -1;
    if (!this.#drawn || left < 0) return this.#marked;
    const { plot, view } = this.#drawn;
    const x = view.posToVal(left, 'x');
    return plot.pointAt?.(x) ?? view.valToIdx(x);
  }

  #choose(at: number): void {
    const plot = this.#drawn?.plot;
    if (!plot) return;
    this.mark(Math.max(0, Math.min(plot.xs.length - 1, at)));
    plot.onChoose?.(this.#marked);
  }

  #zoomTo(range: Range | null): void {
    if (!this.#drawn) return;
    const { plot, view } = this.#drawn;
    this.zoom = range && within(range, wholeOf(plot));
    this.#resetButton.hidden = this.zoom === null;
    const [min, max] = this.#inView();
    view.setScale('x', { min, max });
  }

  /** Around the mark, or around the middle where the mark is out of view. */
  #zoomBy(factor: number): void {
    if (!this.#drawn) return;
    const { xs, margin } = this.#drawn.plot;
    const [min, max] = this.#inView();
    const x = xs[this.#marked] ?? 0;
    if (factor < 1 && max - min <= 4 * margin) return;
    this.#zoomTo(scaled([min, max], factor, x >= min && x <= max ? x : (min + max) / 2));
  }

  #zoomToSelection(view: uPlot): void {
    const { left, width } = view.select;
    if (width > 0) this.#zoomTo([view.posToVal(left, 'x'), view.posToVal(left + width, 'x')]);
    view.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }

  /** From the window's pixels to places across the plot, from 0 to 1. */
  #places([from, to]: Range): Range {
    const { left = 0, width = 1 } = this.#drawn?.view.over.getBoundingClientRect() ?? {};
    return [(from - left) / width, (to - left) / width];
  }

  #onDrag(stretch: Range | null, isLifted: boolean): void {
    const view = this.#drawn?.view;
    if (!view) return;
    const { clientWidth, clientHeight: height } = view.over;
    const [left = 0, right = 0] = stretch
      ? this.#places(stretch).map((at) => clientWidth * Math.min(1, Math.max(0, at)))
      : [];
    view.setSelect({ left, top: 0, width: right - left, height }, isLifted);
  }

  #onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const page = Math.ceil((this.#drawn?.plot.xs.length ?? 0) / 20);
    const moves = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageDown: -page,
      PageUp: page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    };
    const move = (moves as Record<string, number>)[event.key];
    const factor = ({ '+': ZOOM_IN, '=': ZOOM_IN, '-': ZOOM_OUT } as Record<string, number>)[event.key];
    if (move !== undefined) this.#choose(this.#marked + move);
    else if (factor !== undefined) this.#zoomBy(factor);
    else return;
    event.preventDefault();
  }

  #drawMark(view: uPlot): void {
    const { ctx, bbox } = view;
    const x = view.valToPos(view.data[0][this.#marked] ?? 0, 'x', true);
    if (x < bbox.left || x > bbox.left + bbox.width) return;
    const [unit, floor] = [devicePixelRatio, bbox.top + bbox.height];
    ctx.save();
    // A pointer under the axis, since a line through the point would hide a thin spike.
    ctx.fillStyle = colour('ink');
    ctx.fill(new Path2D(`M${x} ${floor - unit}l${6 * unit} ${9 * unit}h${-12 * unit}z`));
    ctx.restore();
  }
}
