import type uPlot from 'uplot';
import { CATEGORIES, totalOf } from '../../../src/core/categories.js';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import type { PageData, PagePoint } from '../page-data.js';
import { CHART_HELP, Chart, type Plot } from './chart.js';
import { element, fillSection, swatch, switcher, titleBar } from './dom.js';
import { categoryFill, colour } from './paint.js';
import { axis, levels, WHOLE_TICKS } from './plot-options.js';
import { pointName } from './tensors.js';

type Placed = { at: number; x: number; point: PagePoint };

/** A line further above the tensors than this would flatten them, so it starts out switched off. */
const MAX_LINE_RATIO = 12;

/** A sample lies between the steps around it, and is drawn only where it stands above them. */
function byStep(timeline: PagePoint[]): Placed[] {
  const placed: Placed[] = [];
  let next = timeline.findLast(({ kind }) => kind !== 'sample');
  for (const [at, point] of [...timeline.entries()].reverse()) {
    const standsOut = !next || totalOf(point.peak) > totalOf(next.peak);
    if (point.kind !== 'sample') next = point;
    if (point.kind !== 'sample') placed.push({ at, x: point.step, point });
    else if (standsOut) placed.push({ at, x: point.step + 0.5 + at / (4 * timeline.length), point });
  }
  return placed.reverse();
}

function byTime(timeline: PagePoint[]): Placed[] {
  // Times are whole milliseconds, and the chart needs each point to come after the last.
  return timeline.map((point, at) => ({ at, x: (point.timeMs + at / timeline.length) / 1000, point }));
}

function highestOf(values: (number | null)[]): number {
  return Math.max(0, ...values.map((value) => value ?? 0));
}

/** Memory over the run, stacked by category. */
export class RunChart {
  readonly #data: PageData;
  readonly #onChoose: (at: number) => void;
  readonly #chart = new Chart('Memory over the run');
  readonly #caption = element('b');
  readonly #chosen = element('a', { href: '#tensors' });
  readonly #values = new Map<string, HTMLElement>();
  readonly #lines = new Map<'allocated' | 'limit', HTMLInputElement>();
  #across: 'step' | 'time';
  #moment: 'peak' | 'rest' = 'peak';
  #placed: Placed[] = [];
  #marked: number;

  constructor(data: PageData, onChoose: (at: number) => void) {
    const { timeline, limitBytes } = data;
    const peaks = timeline.map(({ peak }) => totalOf(peak));
    const steps = timeline.at(-1)?.step ?? 0;
    this.#data = data;
    this.#onChoose = onChoose;
    this.#across = steps > 1 ? 'step' : 'time';
    const highest = highestOf(peaks);
    const peakStep = timeline.findIndex(({ kind }, at) => kind !== 'sample' && peaks[at] === highest);
    this.#marked = peakStep === -1 ? peaks.indexOf(highest) : peakStep;

    const fits = (bytes: number): boolean => bytes <= MAX_LINE_RATIO * highest;
    const allocated = timeline.map(({ highestAllocated }) => highestAllocated);
    const legend = element('div', { class: 'legend' }, ...CATEGORIES.map((name) => this.#key(name)));
    if (allocated.some((bytes) => bytes !== null))
      legend.append(this.#lineKey('allocated', fits(highestOf(allocated))));
    if (limitBytes !== null) legend.append(this.#lineKey('limit', fits(limitBytes)));

    const moments =
      steps > 0 ? { peak: 'Peak of each step', rest: 'End of each step' } : { peak: 'Highest', rest: 'Alive' };
    const momentSwitcher = switcher('Moment', moments, this.#moment, (moment) => {
      this.#moment = moment;
      this.#draw();
    });
    const axisSwitcher = switcher('Axis', { step: 'By step', time: 'By time' }, this.#across, (across) => {
      this.#across = across;
      this.#draw();
    });
    const recorded = timeline.reduce((sum, { covers }) => sum + covers, 0);
    const thinned = `Thinned to ${formatCount(timeline.length, 'point')}, each the highest of its stretch. `;
    fillSection(
      'run',
      titleBar(
        element('h2', {}, 'Memory over the run'),
        this.#chart.resetButton,
        momentSwitcher,
        steps > 1 ? axisSwitcher : '',
      ),
      this.#chart.element,
      element('p', { class: 'read-out' }, this.#caption, this.#chosen),
      legend,
      element(
        'p',
        { class: 'note help' },
        `${recorded > timeline.length ? thinned : ''}Click a point to list its tensors. ${CHART_HELP}`,
      ),
    );
    this.#draw();
  }

  /** Marks a point of the timeline whose tensors are now listed. */
  showChosen(at: number | null, description: string): void {
    this.#chosen.textContent = at === null ? '' : `${description} ↓`;
    if (at === null) return;
    this.#marked = at;
    this.#chart.mark(this.#nearest(at));
  }

  #nearest(at: number): number {
    const found = this.#placed.findIndex((placed) => placed.at >= at);
    return found === -1 ? this.#placed.length - 1 : found;
  }

  #key(name: string, ...before: HTMLElement[]): HTMLElement {
    const value = element('b');
    this.#values.set(name, value);
    return element(before.length > 0 ? 'label' : 'div', {}, element('span', {}, swatch(name), name, ...before), value);
  }

  #lineKey(name: 'allocated' | 'limit', isDrawn: boolean): HTMLElement {
    const box = element('input', {
      type: 'checkbox',
      title: `Draw the ${name} line`,
      'aria-label': `Draw the ${name} line`,
    });
    box.checked = isDrawn;
    box.addEventListener('change', () => this.#draw());
    this.#lines.set(name, box);
    return this.#key(name, box);
  }

  #lineValue(name: 'allocated' | 'limit', point: PagePoint): number | null {
    if (name === 'limit') return this.#data.limitBytes;
    return this.#moment === 'peak' ? point.highestAllocated : point.endAllocated;
  }

  #readOut(point: PagePoint): string {
    const bytes = point[this.#moment];
    const when = this.#moment === 'peak' ? 'at their highest' : point.kind === 'sample' ? 'alive' : 'at its end';
    const name = pointName(point);
    this.#caption.textContent = `${name[0]?.toUpperCase()}${name.slice(1)}: ${formatBytes(totalOf(bytes))} of tensors ${when}`;
    for (const category of CATEGORIES) this.#values.get(category)?.replaceChildren(formatBytes(bytes[category]));
    for (const line of this.#lines.keys())
      this.#values.get(line)?.replaceChildren(formatBytes(this.#lineValue(line, point)));
    return this.#caption.textContent;
  }

  #draw(): void {
    const isByStep = this.#across === 'step';
    const placed = (isByStep ? byStep : byTime)(this.#data.timeline);
    this.#placed = placed;
    const shape: uPlot.Series = isByStep || placed.length === 1 ? { paths: levels } : {};
    // Each category is drawn over those above it, down to the axis.
    const stack = CATEGORIES.map((category, level): Plot['series'][number] => [
      { ...shape, width: 1, stroke: () => colour(category), fill: () => categoryFill(category) },
      placed.map(({ point }) =>
        CATEGORIES.slice(0, level + 1).reduce((sum, name) => sum + point[this.#moment][name], 0),
      ),
    ]).filter((_, level) => placed.some(({ point }) => point[this.#moment][CATEGORIES[level] ?? 'anonymous'] > 0));
    const lines = [...this.#lines].map(([name, box]): Plot['series'][number] => [
      {
        ...shape,
        show: box.checked,
        width: 1.5,
        stroke: () => colour(name === 'limit' ? 'bad' : 'ink'),
        dash: name === 'limit' ? [7 * devicePixelRatio, 5 * devicePixelRatio] : [],
      },
      placed.map(({ point }) => this.#lineValue(name, point)),
    ]);
    const xs = placed.map(({ x }) => x);
    this.#chart.draw({
      xs,
      margin: isByStep ? 0.5 : ((xs.at(-1) ?? 0) - (xs[0] ?? 0)) / 500 || 0.5,
      xAxis: axis({
        ...(isByStep ? { incrs: WHOLE_TICKS } : { values: (_plot, ticks) => ticks.map((seconds) => `${seconds} s`) }),
        ...{ grid: { show: false }, size: 30, gap: 7, space: 70 },
      }),
      series: [...stack.reverse(), ...lines],
      marked: this.#nearest(this.#marked),
      readOut: (at) => (placed[at] ? this.#readOut(placed[at].point) : ''),
      onChoose: (at) => this.#onChoose(placed[at]?.at ?? 0),
    });
  }
}
