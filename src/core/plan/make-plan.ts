import { formatBytes } from '../units.js';
import { fitsIn, marginOf } from './margin.js';
import type { Device, Plan, PlanPoint, SaverPoint, SizePlan } from './plan.js';
import { type Planning, type PlanRequest, traceAll } from './tracing.js';
import { traceWithSaver } from './with-saver.js';

/** A float32 tensor of 2^31 elements. */
const INT32_FLOAT_BYTES = 2 ** 33;

/** The point that a report explains: the largest that fits, or else the smallest that does not, or else the largest. */
export function focusOf(points: readonly PlanPoint[]): PlanPoint {
  const fitting = points.filter(({ fits }) => fits !== false);
  return (fitting.at(-1) ?? points[0]) as PlanPoint;
}

function splitOf(points: readonly PlanPoint[]): SizePlan['split'] {
  const focus = focusOf(points);
  const batchOf = (point: PlanPoint): number => point.samples ?? point.batch ?? 0;
  const distance = (point: PlanPoint): number => Math.abs(batchOf(point) - batchOf(focus));
  const others = points.filter((point) => distance(point) > 0).sort((a, b) => distance(a) - distance(b));
  // Neighbouring batches give a poor slope: one slice that happens to be a view can change the peak by more than a sample.
  const other = others.find((point) => distance(point) >= batchOf(focus) / 8) ?? others.at(-1);
  if (!other) return null;
  const rise = other.phasePeaks[focus.phase] - focus.peakBytes;
  const perSampleBytes = Math.max(0, Math.round(rise / (batchOf(other) - batchOf(focus))));
  const fixedBytes = Math.max(0, focus.peakBytes - perSampleBytes * batchOf(focus));
  const batches = [batchOf(focus), batchOf(other)].sort((a, b) => a - b) as [number, number];
  return { fixedBytes, perSampleBytes, batches };
}

function standingWarnings({ largestFreedBytes }: PlanPoint, backend: string, device: Device): string[] {
  if (backend !== 'tensorflow') {
    return [
      `This is a plan for the ${backend} backend, which has no pool, so the margin is not calibrated for it. ` +
        "It leaves out the arrays that kernels use inside, and tfjs-node's peak differs.",
    ];
  }
  if (device === 'cpu' || largestFreedBytes < INT32_FLOAT_BYTES) return [];
  return [
    `One tensor takes ${formatBytes(largestFreedBytes)}. Many GPU kernels count elements in 32 bits, and may fail from ${formatBytes(INT32_FLOAT_BYTES)} on, whatever the memory.`,
  ];
}

export function* makePlan(request: PlanRequest): Planning<Plan> {
  const { memoryBytes, cardBytes, whatIfs } = request;
  const traces = yield* traceAll(request);
  traces.sort((a, b) => (a.size ?? 0) - (b.size ?? 0) || (a.batch ?? 0) - (b.batch ?? 0));
  const points = traces.map(
    ({ warnings: _warnings, backend: _backend, device: _device, ...trace }): PlanPoint => ({
      ...trace,
      marginBytes: memoryBytes === null ? null : marginOf(memoryBytes, trace),
      fits: memoryBytes === null ? null : fitsIn(memoryBytes, trace),
    }),
  );
  const sizes = [...new Set(points.map(({ size }) => size))].map((size): SizePlan => {
    const ofSize = points.filter((point) => point.size === size);
    return { size, largestBatch: ofSize.findLast(({ fits }) => fits)?.batch ?? null, split: splitOf(ofSize) };
  });
  const focus = focusOf(points);
  const searched = request.sizes === 'search' ? 'size' : request.batches === 'search' ? 'batch' : null;
  const everywhere = Math.min(...sizes.map(({ largestBatch }) => largestBatch ?? 0)) || null;
  const { backend = 'unknown', device = 'cpu' } = traces[0] ?? {};
  const withSaver: SaverPoint[] = [];
  const groups =
    searched === 'size' ? [points] : sizes.map(({ size }) => points.filter((point) => point.size === size));
  for (const group of groups) withSaver.push(...(yield* traceWithSaver(group, request)));
  const shown = groups.map((group) => points.indexOf(focusOf(group)));
  return {
    memoryBytes,
    cardBytes,
    device,
    largestBatch: searched === 'size' ? (focus.fits ? focus.batch : null) : everywhere,
    largestSize: searched === 'size' && focus.fits ? focus.size : null,
    searched,
    peakBytes: focus.peakBytes,
    points,
    sizes,
    withSaver,
    whatIfs,
    estimate: whatIfs.precision === 'mixed',
    backend,
    warnings: [
      ...new Set([...shown.flatMap((at) => traces[at]?.warnings ?? []), ...standingWarnings(focus, backend, device)]),
    ],
  };
}
