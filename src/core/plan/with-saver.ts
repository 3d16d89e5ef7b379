import { fitsIn } from './margin.js';
import type { PlanPoint, SaverPoint } from './plan.js';
import { hasFailed } from './search.js';
import type { Planning, PlanRequest } from './tracing.js';

/**
 * Traces with the memory saver the settings that were wanted and do not fit, until one does not fit with it either.
 * `points` are of one size, smallest first. A search wants no batch in particular, unless it found none.
 */
export function* traceWithSaver(points: readonly PlanPoint[], request: PlanRequest): Planning<SaverPoint[]> {
  const { memoryBytes, batches, sizes, whatIfs } = request;
  if (memoryBytes === null || whatIfs.recompute !== undefined) return [];
  const wanted = batches === 'search' || sizes === 'search' ? points.slice(0, 1) : points;
  const traced: SaverPoint[] = [];
  for (const { batch, size } of wanted.filter(({ fits }) => !fits)) {
    const outcome = yield { batch, size, withSaver: true };
    if (hasFailed(outcome)) break;
    const fits = fitsIn(memoryBytes, outcome);
    traced.push({ batch, size, peakBytes: outcome.peakBytes, fits });
    if (!fits) break;
  }
  return traced;
}
