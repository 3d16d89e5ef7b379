import uPlot from 'uplot';
import { CATEGORIES, totalOf } from '../../../src/core/categories.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData, PagePoint } from '../page-data.js';
import { CHART_HELP, Chart, type Plot } from './chart.js';
import { element, fillSection, legendKey, switcher, titleBar } from './dom.js';
import { categoryFill, colour } from './paint.js';
import { levels } from './plot-options.js';
import { byStep, byTime, type Placed } from './run-axis.js';
import { pointName } from './tensors.js';

type Line = 'allocated' | 'limit';

/** A line further above the tensors than this would flatten them, so it starts out switched off. */
const MAX_LINE_RATIO = 12;

function helpOf({ timeline, readEarlier }: PageData): string {
  const isThinned = timeline.some(({ covers }) => covers > 1);
  const peaks = timeline.flatMap(({ kind, peak, highestAllocated }) =>
    kind === 'sample' || highestAllocated === null ? [] : totalOf(peak),
  );
  const hasSmallerStep = peaks.some((bytes, at) => bytes < (peaks[at - 1] ?? 0));
  return [
    isThinned ? `Thinned to ${formatCount(timeline.length, 'point')}, each the highest of its stretch.` : '',
    hasSmallerStep
      ? 'A step that is smaller than the one before has no reading at its peak, so its line may be too low.'
      : '',
    readEarlier ? 'Where reading it was slow, an earlier reading at a like level of tensors stands in.' : '',
    'Click a point to list its tensors.',
    CHART_HELP,
  ].join(' ');
}

/** Memory over the run, stacked by category. */
export class RunChart {
  readonly #data: PageData;
  readonly #onChoose: (at: number) => void;
  readonly #chart = new Chart('Memory over the run');
  readonly #caption = element('b');
  readonly #chosen = element('a', { href: '#tensors', hidden: '' });
  readonly #values = new Map<string, HTMLElement>();
  readonly #lines = new Map<Line, HTMLInputElement>();
  #across: 'step' | 'time';
  #moment: 'peak' | 'rest' = 'peak';
  #placed: Placed[] = [];
  #marked: number;

  constructor(data: PageData, onChoose: (at: number) => void) {
    const { timeline, limitBytes } = data;
    const peaks = timeline.map(({ peak }) => totalOf(peak));
    const highest = Math.max(...peaks);
    const peakStep = timeline.findIndex(({ kind }, at) => kind !== 'sample' && peaks[at] === highest);
    const steps = timeline.at(-1)?.step ?? 0;
    this.#data = data;
    this.#onChoose = onChoose;
    this.#across = steps > 1 ? 'step' : 'time';
    this.#marked = peakStep === -1 ? peaks.indexOf(highest) : peakStep;

    const fits = (bytes: number): boolean => bytes <= MAX_LINE_RATIO * highest;
    const allocated = timeline.flatMap(({ highestAllocated }) => highestAllocated ?? []);
    const legend = element('div', { class: 'legend' }, ...CATEGORIES.map((name) => this.#key(name)));
    if (allocated.length > 0) legend.append(this.#lineKey('allocated', fits(Math.max(...allocated))));
    if (limitBytes !== null) legend.append(this.#lineKey('limit', fits(limitBytes)));
    fillSection(
      'run',
      titleBar(element('h2', {}, 'Memory over the run'), this.#chart.resetButton, ...this.#switchers(steps)),
      this.#chart.element,
      element('p', { class: 'read-out' }, this.#caption, this.#chosen),
      legend,
      element('p', { class: 'note help' }, helpOf(data)),
    );
    this.#draw();
  }

  /** Marks a point of the timeline whose tensors are now listed. */
  showChosen(at: number | null, description: string): void {
    this.#chosen.textContent = `${description} ↓`;
    this.#chosen.hidden = at === null;
    if (at === null) return;
    this.#marked = at;
    this.#chart.mark(this.#nearest(at));
  }

  #switchers(steps: number): HTMLElement[] {
    const titles =
      steps > 0 ? { peak: 'Peak of each step', rest: 'End of each step' } : { peak: 'Highest', rest: 'Alive' };
    const ofMoment = switcher('Moment', titles, this.#moment, (moment) => {
      this.#moment = moment;
      this.#draw();
    });
    const ofAxis = switcher('Axis', { step: 'By step', time: 'By time' }, this.#across, (across) => {
      this.#across = across;
      this.#draw();
    });
    return steps > 1 ? [ofMoment, ofAxis] : [ofMoment];
  }

  #nearest(at: number): number {
    const found = this.#placed.findIndex((placed) => placed.at >= at);
    return found === -1 ? this.#placed.length - 1 : found;
  }

  #key(name: string, box?: HTMLElement): HTMLElement {
    const value = element('b');
    this.#values.set(name, value);
    return legendKey(name, name, value, box);
  }

  #lineKey(name: Line, isDrawn: boolean): HTMLElement {
    const box = element('input', { type: 'checkbox', 'aria-label': `Draw the ${name} line` });
    box.checked = isDrawn;
    box.addEventListener('change', () => this.#draw());
    this.#lines.set(name, box);
    return this.#key(name, box);
  }

  #lineValue(name: Line, point: PagePoint): number | null {
    if (name === 'limit') return this.#data.limitBytes;
    return this.#moment === 'peak' ? point.highestAllocated : point.endAllocated;
  }

  #readOut(point: PagePoint): string {
    const bytes = point[this.#moment];
    const when = this.#moment === 'peak' ? 'at their highest' : point.kind === 'sample' ? 'alive' : 'at its end';
    const name = pointName(point).replace('step', 'Step');
    this.#caption.textContent = `${name}: ${formatBytes(totalOf(bytes))} of tensors ${when}`;
    const show = (key: string, value: number | null): void =>
      this.#values.get(key)?.replaceChildren(formatBytes(value));
    for (const category of CATEGORIES) show(category, bytes[category]);
    for (const line of this.#lines.keys()) show(line, this.#lineValue(line, point));
    return this.#caption.textContent;
  }

  /** Each category is drawn down to the axis, over those above it. */
  #stack(shape: uPlot.Series): Plot['series'] {
    const points = this.#placed.map(({ point }) => point[this.#moment]);
    const present = CATEGORIES.filter((category) => points.some((bytes) => bytes[category] > 0));
    const bands = present.map((category, level): Plot['series'][number] => [
      { ...shape, width: 1, stroke: () => colour(category), fill: () => categoryFill(category) },
      points.map((bytes) => present.slice(0, level + 1).reduce((sum, name) => sum + bytes[name], 0)),
    ]);
    return bands.reverse();
  }

  #lineSeries(shape: uPlot.Series): Plot['series'] {
    const looks: Record<Line, uPlot.Series> = {
      allocated: { stroke: () => colour('ink'), width: this.#placed.length > 200 ? 1 : 1.5 },
      limit: { stroke: () => colour('bad'), width: 1.5, dash: [7 * devicePixelRatio, 5 * devicePixelRatio] },
    };
    return [...this.#lines].map(([name, { checked }]): Plot['series'][number] => [
      { ...shape, ...looks[name], show: checked },
      this.#placed.map(({ point }) => this.#lineValue(name, point)),
    ]);
  }

  #draw(): void {
    const { placed, margin, xAxis } = (this.#across === 'step' ? byStep : byTime)(this.#data.timeline);
    // A point's peak covers the time before it, while its live tensors stay until the next point.
    const overTime = uPlot.paths.stepped?.({ align: this.#moment === 'peak' ? -1 : 1 });
    const shape: uPlot.Series = { paths: this.#across === 'step' || placed.length === 1 ? levels : overTime };
    this.#placed = placed;
    this.#chart.draw({
      xs: placed.map(({ x }) => x),
      margin,
      xAxis,
      series: [...this.#stack(shape), ...this.#lineSeries(shape)],
      marked: this.#nearest(this.#marked),
      readOut: (at) => (placed[at] ? this.#readOut(placed[at].point) : ''),
      onChoose: (at) => this.#onChoose(placed[at]?.at ?? 0),
    });
  }
}
