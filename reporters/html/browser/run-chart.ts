import uPlot from 'uplot';
import { CATEGORIES, totalOf } from '../../../src/core/categories.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData, PagePoint } from '../page-data.js';
import { CHART_HELP, Chart, type Plot } from './chart.js';
import { element, field, fillSection, legendKey, switcher, titleBar } from './dom.js';
import { categoryFill, colour } from './paint.js';
import { levels } from './plot-options.js';
import { byStep, byTime, type Placed, type RunAxis, sameStretch } from './run-axis.js';
import { compareTimes, pointName } from './tensors.js';

type Line = 'allocated' | 'limit';

/** A line further above the tensors than this would flatten them, so it starts out switched off. */
const MAX_LINE_RATIO = 12;
const AXES = { step: byStep, time: byTime };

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

/** Where an allocation failed, or else the step with the highest peak. */
function pointOfInterest(timeline: PagePoint[]): PagePoint | undefined {
  const highest = Math.max(...timeline.map(({ peak }) => totalOf(peak)));
  const peaks = timeline.filter(({ peak }) => totalOf(peak) === highest);
  return timeline.find(({ failedStep }) => failedStep) ?? peaks.find(({ kind }) => kind !== 'sample') ?? peaks[0];
}

/** Memory over the run, stacked by category. */
export class RunChart {
  readonly #onChoose: (point: PagePoint) => void;
  readonly #chart = new Chart('Memory over the run');
  readonly #caption = element('b');
  readonly #chosenLink = element('a', { href: '#tensors', hidden: '' });
  readonly #values = new Map<string, HTMLElement>();
  readonly #lines = new Map<Line, HTMLInputElement>();
  readonly #legend = element('div', { class: 'legend' }, ...CATEGORIES.map((name) => this.#key(name)));
  readonly #switchers = element('div', { class: 'switchers' });
  readonly #help = element('p', { class: 'note help' });
  #data: PageData;
  #across: keyof typeof AXES = 'time';
  #moment: 'peak' | 'rest' = 'peak';
  #axis: RunAxis | null = null;
  #chosen: PagePoint | null = null;
  /** 0, 1, or 2 for more. The switchers depend on it. */
  #stepsSeen = -1;

  constructor(data: PageData, onChoose: (point: PagePoint) => void) {
    this.#data = data;
    this.#onChoose = onChoose;
    fillSection(
      'run',
      titleBar(element('h2', {}, 'Memory over the run'), this.#chart.zoomButtons, this.#switchers),
      this.#chart.element,
      element('p', { class: 'read-out' }, this.#caption, this.#chosenLink),
      this.#legend,
      this.#help,
    );
    this.update(data);
  }

  update(data: PageData): void {
    const { timeline, limitBytes } = data;
    const highest = Math.max(...timeline.map(({ peak }) => totalOf(peak)));
    const allocated = timeline.flatMap(({ highestAllocated }) => highestAllocated ?? []);
    this.#data = data;
    if (allocated.length > 0) this.#offerLine('allocated', Math.max(...allocated) <= MAX_LINE_RATIO * highest);
    if (limitBytes !== null) this.#offerLine('limit', limitBytes <= MAX_LINE_RATIO * highest);
    this.#offerSwitchers(Math.min(2, timeline.at(-1)?.step ?? 0));
    this.#help.textContent = helpOf(data);
    this.#draw();
  }

  /** Marks the point whose tensors are now listed. */
  showChosen(point: PagePoint | null, description: string): void {
    this.#chosenLink.textContent = `${description} ↓`;
    this.#chosenLink.hidden = point === null;
    if (point === null) return;
    this.#chosen = point;
    this.#chart.mark(this.#placeOf(point));
  }

  #offerSwitchers(steps: number): void {
    if (steps === this.#stepsSeen) return;
    this.#stepsSeen = steps;
    if (steps > 1 && this.#chart.zoom === null) this.#across = 'step';
    const titles =
      steps > 0 ? { peak: 'Peak of each step', rest: 'End of each step' } : { peak: 'Highest', rest: 'Alive' };
    const ofMoment = switcher('Moment', titles, this.#moment, (moment) => {
      this.#moment = moment;
      this.#draw();
    });
    const ofAxis = switcher('Axis', { step: 'By step', time: 'By time' }, this.#across, (across) => {
      const { zoom } = this.#chart;
      if (zoom && this.#axis && across !== this.#across) {
        this.#chart.zoom = sameStretch(zoom, this.#axis, AXES[across](this.#data.timeline));
      }
      this.#across = across;
      this.#draw();
    });
    this.#switchers.replaceChildren(ofMoment, steps > 1 ? ofAxis : '');
  }

  /** A point may have no place of its own: the axis leaves it out, or a live timeline has merged it since. */
  #placeOf(point: PagePoint | undefined): number {
    const placed = this.#axis?.placed ?? [];
    const own = placed.findIndex((other) => other.point === point);
    const found = own === -1 && point ? placed.findIndex((other) => compareTimes(other.point, point) >= 0) : own;
    return found === -1 ? placed.length - 1 : found;
  }

  #key(name: string, box?: HTMLElement): HTMLElement {
    const value = element('b');
    this.#values.set(name, value);
    return legendKey(name, name, value, box);
  }

  #offerLine(name: Line, isDrawn: boolean): void {
    if (this.#lines.has(name)) return;
    const box = field('input', { type: 'checkbox', 'aria-label': `Draw the ${name} line` });
    box.checked = isDrawn;
    box.addEventListener('change', () => this.#draw());
    this.#lines.set(name, box);
    this.#legend.append(this.#key(name, box));
  }

  #lineValue(name: Line, point: PagePoint): number | null {
    if (name === 'limit') return this.#data.limitBytes;
    return this.#moment === 'peak' ? point.highestAllocated : point.endAllocated;
  }

  #readOut(point: PagePoint): string {
    const bytes = point[this.#moment];
    const when = this.#moment === 'peak' ? 'at their highest' : point.kind === 'sample' ? 'alive' : 'at its end';
    const name = pointName(point).replace(/^./, (first) => first.toUpperCase());
    this.#caption.textContent = `${name}: ${formatBytes(totalOf(bytes))} of tensors ${when}`;
    const show = (key: string, value: number | null): void =>
      this.#values.get(key)?.replaceChildren(formatBytes(value));
    for (const category of CATEGORIES) show(category, bytes[category]);
    for (const line of this.#lines.keys()) show(line, this.#lineValue(line, point));
    return this.#caption.textContent;
  }

  /** Each category is drawn down to the axis, over those above it. */
  #stack(placed: Placed[], shape: uPlot.Series): Plot['series'] {
    const points = placed.map(({ point }) => point[this.#moment]);
    const present = CATEGORIES.filter((category) => points.some((bytes) => bytes[category] > 0));
    const bands = present.map((category, level): Plot['series'][number] => [
      { ...shape, width: 1, stroke: () => colour(category), fill: () => categoryFill(category) },
      points.map((bytes) => present.slice(0, level + 1).reduce((sum, name) => sum + bytes[name], 0)),
    ]);
    return bands.reverse();
  }

  #lineSeries(placed: Placed[], shape: uPlot.Series): Plot['series'] {
    const looks: Record<Line, uPlot.Series> = {
      allocated: { stroke: () => colour('ink'), width: placed.length > 200 ? 1 : 1.5 },
      limit: { stroke: () => colour('bad'), width: 1.5, dash: [7 * devicePixelRatio, 5 * devicePixelRatio] },
    };
    return [...this.#lines].map(([name, { checked }]): Plot['series'][number] => [
      { ...shape, ...looks[name], show: checked },
      placed.map(({ point }) => this.#lineValue(name, point)),
    ]);
  }

  #draw(): void {
    this.#axis = AXES[this.#across](this.#data.timeline);
    const { placed, margin, xAxis } = this.#axis;
    const xs = placed.map(({ x }) => x);
    const isLevels = this.#across === 'step' || placed.length === 1;
    // A point's peak covers the time before it, while its live tensors stay until the next point.
    const reachesBack = this.#moment === 'peak';
    const shape: uPlot.Series = { paths: isLevels ? levels : uPlot.paths.stepped?.({ align: reachesBack ? -1 : 1 }) };
    const pointAt = (x: number): number =>
      reachesBack
        ? Math.min(xs.length - 1, xs.findLastIndex((own) => own < x) + 1)
        : Math.max(
            0,
            xs.findLastIndex((own) => own <= x),
          );
    this.#chart.draw({
      xs,
      margin,
      xAxis,
      series: [...this.#stack(placed, shape), ...this.#lineSeries(placed, shape)],
      marked: this.#placeOf(this.#chosen ?? pointOfInterest(this.#data.timeline)),
      pointAt: isLevels ? undefined : pointAt,
      readOut: (at) => (placed[at] ? this.#readOut(placed[at].point) : ''),
      onChoose: (at) => placed[at] && this.#onChoose(placed[at].point),
    });
  }
}
