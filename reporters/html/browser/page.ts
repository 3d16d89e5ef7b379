import type { PageData } from '../page-data.js';
import { showAnatomy } from './anatomy-chart.js';
import { Chart } from './chart.js';
import { RunChart } from './run-chart.js';
import { TensorsSection } from './tensors-section.js';

/** The sections that the script draws. Each appears once there is something to show, and then keeps its state. */
export class Page {
  readonly #tensors: TensorsSection;
  readonly #anatomy = new Chart('The largest step, op by op');
  #run: RunChart | null = null;
  #anatomyStep: number | null = null;

  constructor(data: PageData) {
    this.#tensors = new TensorsSection(data);
    this.#tensors.onShow = (point, description) => this.#run?.showChosen(point, description);
    this.#drawCharts(data);
  }

  update(data: PageData): void {
    this.#tensors.update(data);
    this.#drawCharts(data);
  }

  #drawCharts(data: PageData): void {
    if (this.#run) this.#run.update(data);
    else if (data.timeline.length > 0) this.#run = new RunChart(data, (point) => this.#tensors.pickPoint(point));
    // In a run that grows, the largest step keeps changing. The one that the reader is studying stays.
    const isInUse = this.#anatomy.zoom !== null || this.#anatomy.element.matches(':hover, :focus');
    if (!data.anatomy || data.anatomy.step === this.#anatomyStep || isInUse) return;
    this.#anatomyStep = data.anatomy.step;
    showAnatomy(data, this.#anatomy);
  }
}
