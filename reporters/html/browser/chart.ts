import uPlot from 'uplot';
import { button, element } from './dom.js';
import { colour } from './paint.js';
import { byteAxis } from './plot-options.js';

export interface Plot {
  xs: number[];
  /** How far the axis runs beyond the first and the last point. */
  margin: number;
  xAxis: uPlot.Axis;
  series: [options: uPlot.Series, values: (number | null)[]][];
  /** The point that starts out marked. */
  marked: number;
  topPadding?: number;
  /** Draws over the series, in canvas pixels. */
  drawLabels?(plot: uPlot): void;
  /** Shows the figures of the point that is hovered over or marked, and returns them in words. */
  readOut(at: number): string;
  onChoose?(at: number): void;
}

const HEIGHT = 270;
export const CHART_HELP = 'Drag to zoom. Keys: ← → Home End move, + and − zoom.';

/** A uPlot chart that follows the page's size and colours, and works as a slider from the keyboard. */
export class Chart {
  readonly element: HTMLElement;
  readonly resetButton = button('Reset zoom', () => this.#zoom(Infinity));
  #drawn: { plot: Plot; view: uPlot } | null = null;
  #marked = 0;

  constructor(label: string) {
    this.element = element('div', { class: 'chart', role: 'slider', tabindex: '0', 'aria-label': label });
    this.element.addEventListener('keydown', (event) => this.#onKey(event));
    new ResizeObserver(() => this.#drawn?.view.setSize(this.#size())).observe(this.element);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#drawn?.view.redraw(true, true));
  }

  draw(plot: Plot): void {
    const { xs, margin, series } = plot;
    const whole: uPlot.Range.MinMax = [(xs[0] ?? 0) - margin, (xs.at(-1) ?? 0) + margin];
    const options: uPlot.Options = {
      ...this.#size(),
      padding: [plot.topPadding ?? 12, 26, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: true, y: false, dist: 6 } },
      scales: {
        x: {
          time: false,
          range: (_view, min, max) => (min <= (xs[0] ?? 0) && max >= (xs.at(-1) ?? 0) ? whole : [min, max]),
        },
        y: { range: (_view, _min, max) => [0, 1.06 * max || 1] },
      },
      axes: [plot.xAxis, byteAxis()],
      series: [{}, ...series.map(([own]) => ({ points: { show: false }, ...own }))],
      hooks: {
        draw: [(view) => plot.drawLabels?.(view), (view) => this.#drawMark(view)],
        setCursor: [({ cursor }) => void plot.readOut(cursor.idx ?? this.#marked)],
        setScale: [
          ({ scales: { x } }) => this.resetButton.toggleAttribute('hidden', x?.min === whole[0] && x.max === whole[1]),
        ],
      },
    };
    this.#drawn?.view.destroy();
    const view = new uPlot(options, [xs, ...series.map(([, values]) => values)], this.element);
    view.over.addEventListener('click', () => this.#choose(view.cursor.idx ?? this.#marked));
    this.#drawn = { plot, view };
    this.element.ariaValueMin = '0';
    this.element.ariaValueMax = String(xs.length - 1);
    this.#describe(plot.marked);
  }

  mark(at: number): void {
    if (!this.#drawn) return;
    const { plot, view } = this.#drawn;
    this.#describe(at);
    const { min = 0, max = 0 } = view.scales.x ?? {};
    const x = plot.xs[at] ?? 0;
    if (x < min || x > max) this.#zoom(1);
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

  #choose(at: number): void {
    const plot = this.#drawn?.plot;
    if (!plot) return;
    this.mark(Math.max(0, Math.min(plot.xs.length - 1, at)));
    plot.onChoose?.(this.#marked);
  }

  /** Scales the visible stretch by `factor`, around the mark. */
  #zoom(factor: number): void {
    if (!this.#drawn) return;
    const { plot, view } = this.#drawn;
    const { min = 0, max = 0 } = view.scales.x ?? {};
    const [x = 0, first = 0, last = 0] = [plot.xs[this.#marked], plot.xs[0], plot.xs.at(-1)];
    const closest = Math.min(4 * plot.margin, (max - min) / 2);
    const reach = Math.max(closest, (factor * (max - min)) / 2);
    view.setScale('x', { min: Math.max(first - plot.margin, x - reach), max: Math.min(last + plot.margin, x + reach) });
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
    const factor = ({ '+': 0.5, '=': 0.5, '-': 2 } as Record<string, number>)[event.key];
    if (move !== undefined) this.#choose(this.#marked + move);
    else if (factor !== undefined) this.#zoom(factor);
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
