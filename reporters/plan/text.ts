import { CATEGORIES } from '../../src/core/categories.js';
import { focusOf } from '../../src/core/plan/make-plan.js';
import type { Plan, PlanPoint, Share, SizePlan } from '../../src/core/plan/plan.js';
import { describeSetting } from '../../src/core/plan/tracing.js';
import { printable } from '../../src/core/printable.js';
import type { Phase } from '../../src/core/records.js';
import { formatBytes, formatShare } from '../../src/core/units.js';
import type { Width } from '../text/fit.js';
import { terminalTable } from '../text/table.js';
import { renderAnswer } from './answer.js';

const PHASE_NAMES: Record<Phase, string> = {
  outside: 'outside the steps',
  forward: 'in the forward pass',
  backward: 'in the backward pass',
  update: 'in the update',
};

function pointsTable({ points, memoryBytes }: Plan, width: Width): string {
  const settings = (['size', 'batch'] as const).filter((name) => points.some((point) => point[name] !== null));
  const fitsColumn = (cell: string): string[] => (memoryBytes === null ? [] : [cell]);
  const rows = points.map((point) => [
    ...settings.map((name) => String(point[name])),
    formatBytes(point.peakBytes),
    ...fitsColumn(point.fits ? 'yes' : 'no'),
    point.phase,
    ...CATEGORIES.map((category) => formatBytes(point.categories[category])),
  ]);
  const headings: string[] = [...settings, 'peak', ...fitsColumn('fits'), 'phase', ...CATEGORIES];
  const { categories } = focusOf(points);
  const smallestFirst = CATEGORIES.toSorted((a, b) => categories[a] - categories[b]);
  const spare = smallestFirst.map((category) => [headings.indexOf(category), category] as const);
  return terminalTable(width, spare)([headings, ...rows], 0);
}

function describeSplit({ size, split }: SizePlan, points: readonly PlanPoint[]): string[] {
  if (!split) return [];
  const { fixedBytes, perSampleBytes, batches } = split;
  const focus = focusOf(points.filter((point) => point.size === size));
  const share = `${formatShare(fixedBytes, focus.peakBytes)} of the peak at batch ${focus.batch}`;
  const parts = `${formatBytes(fixedBytes)} is fixed (${share}), and each sample adds ${formatBytes(perSampleBytes)}`;
  return [`${size === null ? 'Between' : `At size ${size}, between`} batch ${batches.join(' and ')}: ${parts}.`];
}

/** Says how the memory splits into a fixed part and a part for each sample, and how that grows with the size. */
function scaling({ points, sizes }: Plan): string[] {
  const lines = sizes.flatMap((size) => describeSplit(size, points));
  const costs = sizes.flatMap(({ size, split }) => (size && split?.perSampleBytes ? { size, ...split } : []));
  const [small, large] = [costs[0], costs.at(-1)];
  if (small && large && small !== large) {
    const [times, cost] = [large.size / small.size, large.perSampleBytes / small.perSampleBytes];
    lines.push(`At ${times.toFixed(1)} times the size, a sample takes ${cost.toFixed(1)} times the memory.`);
  } else if (lines.length > 0) {
    lines.push(
      "So memory and work do not grow in step: the fixed part is paid at any batch, and a sample's part grows with\nits size (fourfold, for an image with twice the side).",
    );
  }
  const phases = new Set(points.map(({ phase }) => phase));
  if (phases.size > 1)
    lines.push('The peak moves between phases, so these figures hold only near the batches that gave them.');
  return lines;
}

function shareRows(heading: string, shares: readonly Share[], peakBytes: number): string[][] {
  if (shares.length === 0) return [];
  const rows = shares.map(({ name, bytes }) => [name, formatBytes(bytes), formatShare(bytes, peakBytes)]);
  return [[heading, '', ''], ...rows];
}

function dominant(focus: PlanPoint, width: Width): string {
  const where = describeSetting(focus);
  const rows = [
    ...shareRows('what holds the most', focus.holders, focus.peakBytes),
    ...shareRows('largest single tensors', focus.tensors.slice(0, 3), focus.peakBytes),
  ];
  const title = `${where === '' ? 'The' : `At ${where} the`} peak is ${PHASE_NAMES[focus.phase]}.\n`;
  return rows.length === 0 ? title : title + terminalTable(width)(rows);
}

/** `title` says what was planned. */
export function renderPlanText(plan: Plan, title: string, width: Width = Infinity): string {
  const focus = focusOf(plan.points);
  const lines = (texts: string[]): string => texts.map((line) => `${line}\n`).join('');
  const sections = [
    renderAnswer(plan, focus) + lines(plan.warnings.map((warning) => `Warning: ${printable(warning)}`)),
    `Dry runs of ${printable(title)}, on the ${printable(plan.backend)} backend:\n${pointsTable(plan, width)}`,
    lines(scaling(plan)),
    dominant(focus, width),
    focus.folder === null ? '' : `For every tensor: tfjs-memlab report ${printable(focus.folder)}\n`,
  ];
  return sections.filter((section) => section !== '').join('\n');
}
