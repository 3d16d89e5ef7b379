import type uPlot from 'uplot';
import { formatBytes, formatCount } from '../../../src/core/units.js';
import { groupsOfLayers } from '../../../src/core/views/layer-groups.js';
import type { PageData } from '../page-data.js';
import { drawColumns, drawStrip, positionsOf, STRIP_HEIGHT, spansOf } from './anatomy-labels.js';
import { CHART_HELP, type Chart } from './chart.js';
import { element, fillSection, legendKey, titleBar } from './dom.js';
import { colour } from './paint.js';
import { levels } from './plot-options.js';

/** For each layer that has one, its outermost group that is not the whole model. */
function outerGroups(layers: string[]): Map<string, string> {
  const groups = [...groupsOfLayers(new Set(layers))];
  const isOfAll = (group: string): boolean => groups.every(([, own]) => own.includes(group));
  const shared = groups[0]?.[1].filter(isOfAll).length ?? 0;
  return new Map(groups.flatMap(([layer, own]) => (own[shared] ? [[layer, own[shared]]] : [])));
}

/** The largest step op by op, with its phases and layers named. */
export function showAnatomy({ anatomy, texts }: PageData, chart: Chart): void {
  if (!anatomy || anatomy.ops.length === 0) return;
  const { step, ops, isBeforeFailure } = anatomy;
  const phases = spansOf(ops, ([, , phase]) => (phase === 'outside' ? '' : phase));
  const layers = spansOf(ops, ([, layer]) => texts[layer] ?? '');
  const groupOf = outerGroups(layers.flatMap(({ label }) => label || []));
  const groups = spansOf(ops, ([, layer]) => groupOf.get(texts[layer] ?? '') ?? '');
  const strips = groupOf.size > 0 ? 2 : 1;
  const peaks = ops.map(([, , , , peakBytes]) => peakBytes);
  const highest = peaks.indexOf(Math.max(...peaks));
  const [caption, after, during] = [element('b'), element('b'), element('b')];
  const spacing = layers.some(({ label }) => label) ? ", with each layer's turn equally wide" : '';
  const title = `Anatomy of the largest step${isBeforeFailure ? ' that finished' : ''}: step ${step}`;
  fillSection(
    'anatomy',
    titleBar(element('h2', {}, title), chart.zoomButtons),
    chart.element,
    element('p', { class: 'read-out' }, caption),
    element(
      'div',
      { class: 'legend' },
      legendKey('after', 'after the op', after),
      legendKey('during', 'while it ran', during),
    ),
    element('p', { class: 'note help' }, `All tensors, over ${formatCount(ops.length, 'op')}${spacing}. ${CHART_HELP}`),
  );
  const area = (fill: string, stroke: string): uPlot.Series => ({
    paths: levels,
    width: 1,
    stroke: () => colour(stroke),
    fill: () => colour(fill),
  });
  const xs = positionsOf(layers);
  chart.draw({
    xs,
    margin: (xs.at(-1) ?? 1) / xs.length / 2,
    xAxis: { size: 12, values: () => [], grid: { show: false }, ticks: { show: false } },
    series: [
      [area('during', 'during'), peaks],
      [area('after', 'outline'), ops.map(([, , , afterBytes]) => afterBytes)],
    ],
    marked: highest,
    topPadding: strips * STRIP_HEIGHT + 2,
    drawLabels(view) {
      drawStrip(view, phases, strips, ['muted', 'card']);
      drawStrip(view, groups, 1, ['rule', 'ink']);
      drawColumns(view, layers);
    },
    readOut(at) {
      const [op = 0, layer = 0, phase = 'outside', afterBytes = null, peakBytes = null] = ops[at] ?? [];
      const where = `${layer === 0 ? '' : ` in ${texts[layer]}`}, ${phase === 'outside' ? 'between passes' : phase}`;
      caption.textContent = `Op ${at + 1}: ${texts[op]}${where}${at === highest ? " (the step's peak)" : ''}`;
      after.textContent = formatBytes(afterBytes);
      during.textContent = formatBytes(peakBytes);
      return `${caption.textContent}, ${during.textContent}`;
    },
  });
}
