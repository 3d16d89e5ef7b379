// The first lines of a plan: the answer, and what it rests on.
import { CATEGORIES } from '../../src/core/categories.js';
import { focusOf } from '../../src/core/plan/make-plan.js';
import type { Ceiling, Plan, PlanPoint, SaverPoint } from '../../src/core/plan/plan.js';
import { describeSetting } from '../../src/core/plan/tracing.js';
import { printable } from '../../src/core/printable.js';
import { formatBytes, formatShare } from '../../src/core/units.js';

const CEILINGS: Record<Ceiling, string> = {
  data: "the script's data ends there",
  program: 'the script fails above it',
  search: 'the search ends there',
};

function describeMemory({ memoryBytes, cardBytes }: Plan): string {
  return cardBytes === null ? formatBytes(memoryBytes) : `a card of ${formatBytes(cardBytes)}`;
}

/** A search that something else ended has not found the largest that the memory holds. */
function answerAt({ ceiling }: PlanPoint, value: number | null): string {
  return ceiling === null ? `${value ?? 'none'}` : `at least ${value} (${CEILINGS[ceiling]})`;
}

function headline(plan: Plan, focus: PlanPoint): string {
  const { memoryBytes, searched, largestSize, sizes, points } = plan;
  if (memoryBytes === null) {
    const where = describeSetting(focus);
    return `Peak${where === '' ? '' : ` at ${where}`}: ${formatBytes(focus.peakBytes)} of tensors`;
  }
  const memory = describeMemory(plan);
  if (!focus.fits) return `Nothing fits in ${memory}${searched === null ? ', of what was listed' : ''}.`;
  if (searched === 'size') return `Largest size that fits in ${memory}: ${answerAt(focus, largestSize)}`;
  if (focus.batch === null) return `Largest listed size that fits in ${memory}: ${focus.size}`;
  const answers = sizes.map(({ size, largestBatch }) => {
    const answer = answerAt(focusOf(points.filter((point) => point.size === size)), largestBatch);
    return sizes.length === 1 ? answer : `${answer} at size ${size}`;
  });
  return `Largest ${searched === null ? 'listed ' : ''}batch that fits in ${memory}: ${answers.join(', ')}`;
}

function deviceLines({ device, backend, memoryBytes, cardBytes }: Plan): string[] {
  if (device === 'cpu') return [`This plan is for the CPU, on the ${printable(backend)} backend.`];
  const lead = 'This plan is for a GPU, with tfjs-node-gpu.';
  if (memoryBytes === null) return [lead];
  return [
    lead,
    cardBytes === null
      ? "A card is about 2 GiB larger than its pool, for the GPU context. --card takes a card's size."
      : `The card's pool is ${formatBytes(memoryBytes)}, after the GPU context, if no other process uses it.`,
  ];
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
  const { marginBytes, kernelBytes, workspaceBytes } = focus;
  const kernels = kernelBytes > 0 ? [`Kernels' scratch space and layout copies add ${formatBytes(kernelBytes)}.`] : [];
  if (memoryBytes === null || marginBytes === null) return kernels;
  const room = Math.max(0, memoryBytes - marginBytes);
  return [
    `At ${describeSetting(focus)} the tensors peak at ${formatBytes(focus.peakBytes)}. The pool has room for ${formatBytes(room)}.`,
    `The margin for padding, fragmentation and kernels is ${formatBytes(marginBytes)} (${formatShare(marginBytes, memoryBytes)} of the pool).`,
    ...kernels.map((line) => `  ${line}`),
    ...(workspaceBytes > 0 ? [`  It allows ${formatBytes(workspaceBytes)} for cuDNN's workspace.`] : []),
    ...(focus.fits ? [] : [whatIsTooLarge(plan, focus, room)]),
  ];
}

function whatIfLines(
  { whatIfs: { optimizer, accumulate, precision, recompute } }: Plan,
  { batch }: PlanPoint,
): string[] {
  const samples = batch === null ? '' : `, or ${batch * accumulate} samples at batch ${batch}`;
  return [
    optimizer === null ? [] : `With the optimizer ${optimizer}.`,
    accumulate === 1 ? [] : `With gradients summed over ${accumulate} batches for each update${samples}.`,
    recompute === undefined
      ? []
      : `With the memory saver, at up to ${Number((100 * recompute).toFixed(1))}% more work.`,
    precision === 'full'
      ? []
      : 'An estimate for mixed precision, with activations at half size. tfjs-node has no float16, and cannot run it.',
  ].flat();
}

function saverLine(point: SaverPoint): string {
  const peak = `the tensors would peak at ${formatBytes(point.peakBytes)}`;
  return point.fits
    ? `With --save-memory, ${describeSetting(point)} would fit: ${peak}.`
    : `Even with --save-memory, ${describeSetting(point)} would not fit: ${peak}.`;
}

export function renderAnswer(plan: Plan, focus: PlanPoint): string {
  const details = [
    ...whatIfLines(plan, focus),
    ...plan.withSaver.map(saverLine),
    ...marginLines(plan, focus),
    ...deviceLines(plan),
  ];
  return `${headline(plan, focus)}\n${details.map((line) => `  ${line}\n`).join('')}`;
}
