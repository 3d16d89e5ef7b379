// The script of memprofile.html. scripts/build.mjs bundles it with uPlot.
import type { PageData } from '../page-data.js';
import { showAnatomy } from './anatomy-chart.js';
import { RunChart } from './run-chart.js';
import { TensorsSection } from './tensors-section.js';

const data: PageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
const tensors = new TensorsSection(data);
if (data.timeline.length > 0) {
  const run = new RunChart(data, (at) => tensors.showPoint(at));
  tensors.onShow = (at, description) => run.showChosen(at, description);
}
showAnatomy(data);
