// The first lines of a plan: the answer, and what it rests on.
import { CATEGORIES } from '../../src/core/categories.js';
import type { Plan, PlanPoint } from '../../src/core/plan/plan.js';
import { describeSetting } from '../../src/core/plan/tracing.js';
import { formatBytes, formatShare } from '../../src/core/units.js';

/** What TensorFlow 2.9 leaves out of its pool, by the card's generation. */
const GPU_CONTEXT = 'The card needs 0.5 to 1.5 GiB more than the pool, for the GPU context (not measured here).';

function headline({ memoryBytes, searched, largestBatch, largestSize, sizes }: Plan, focus: PlanPoint): string[] {
  if (memoryBytes === null) {
    const where = describeSetting(focus);
    return [`Peak${where === '' ? '' : ` at ${where}`}: ${formatBytes(focus.peakBytes)} of tensors`];
  }
  const pool = formatBytes(memoryBytes);
  if (!focus.fits) return [`Nothing fits in ${pool}${searched === null ? ', of what was listed' : ''}.`];
  if (searched === 'size') return [`Largest size that fits in ${pool}: ${largestSize}`];
  if (focus.batch === null) return [`Largest listed size that fits in ${pool}: ${focus.size}`];
  const lead = `Largest ${searched === null ? 'listed ' : ''}batch that fits in ${pool}:`;
  if (sizes.length === 1) return [`${lead} ${largestBatch}`];
  return [`${lead} ${sizes.map(({ size, largestBatch: batch }) => `${batch ?? 'none'} at size ${size}`).join(', ')}`];
}

function whatIsTooLarge(plan: Plan, focus: PlanPoint, room: number): string {
  const fixedBytes = plan.sizes.find(({ size }) => size === focus.size)?.split?.fixedBytes;
  const largest = CATEGORIES.reduce((a, b) => (focus.categories[b] > focus.categories[a] ? b : a));
  const part = `The largest category is ${largest}, at ${formatBytes(focus.categories[largest])}.`;
  if (fixedBytes === undefined) return part;
  return fixedBytes > room
    ? `The fixed part alone, ${formatBytes(fixedBytes)}, is too large, so no batch can fit. ${part}`
    : `The samples are too large: try smaller inputs. ${part}`;
}

function marginLines(plan: Plan, focus: PlanPoint): string[] {
  const { memoryBytes } = plan;
  if (memoryBytes === null || focus.marginBytes === null) return [];
  const room = Math.max(0, memoryBytes - focus.marginBytes);
  const lines = [
    `At ${describeSetting(focus)} the tensors peak at ${formatBytes(focus.peakBytes)}, and may take ${formatBytes(room)}.`,
    `The margin for padding and kernel scratch space is ${formatBytes(focus.marginBytes)} (${formatShare(focus.marginBytes, memoryBytes)} of the pool).`,
  ];
  return [...lines, ...(focus.fits ? [] : [whatIsTooLarge(plan, focus, room)]), GPU_CONTEXT];
}

function whatIfLines({ whatIfs: { optimizer, accumulate, precision } }: Plan, { batch }: PlanPoint): string[] {
  const samples = batch === null ? '' : `, or ${batch * accumulate} samples at batch ${batch}`;
  return [
    optimizer === null ? [] : `With the optimizer ${optimizer}.`,
    accumulate === 1 ? [] : `With gradients summed over ${accumulate} batches for each update${samples}.`,
    precision === 'full'
      ? []
      : 'An estimate for mixed precision, with activations at half size. tfjs-node has no float16, and cannot run it.',
  ].flat();
}

export function renderAnswer(plan: Plan, focus: PlanPoint): string {
  const details = [...whatIfLines(plan, focus), ...marginLines(plan, focus)].map((line) => `  ${line}`);
  return `${[...headline(plan, focus), ...details].join('\n')}\n`;
}
