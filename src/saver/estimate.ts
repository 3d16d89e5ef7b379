// What the saver would make of a run that went without it: the run's own kernels, given to the saver's own planner.
import type { KernelBatch, LoggedKernel } from '../core/savings/evidence.js';
import { deferralOf } from '../tfjs/deferral.js';
import type { Engine } from '../tfjs/types.js';
import { BACKENDS } from './backends.js';
import { Planner } from './planner/planner.js';
import type { Task } from './planner/schedule.js';
import { costOf } from './record/cost.js';
import { DEFAULT_RECOMPUTE } from './save-memory.js';

const FLOAT_BYTES = 4;

/** The saver runs ReLU's gradient as one cheap kernel, where tfjs-node's own takes several, each with a temporary. */
function withPlainSteps(kernels: LoggedKernel[]): LoggedKernel[] {
  const merged: LoggedKernel[] = [];
  for (const kernel of kernels) {
    const last = merged.at(-1);
    if (kernel.op !== 'step' || last?.op !== 'step') merged.push(kernel);
    else
      merged[merged.length - 1] = {
        ...last,
        inputs: last.inputs.length > 0 ? last.inputs : kernel.inputs,
        output: kernel.output ?? last.output,
      };
  }
  return merged;
}

/** The tensors' peak, had the saver run this batch. */
function savedPeakOf(batch: KernelBatch): number {
  const [bytes, isKept] = [[...batch.bytes], [...batch.outlives]];
  const shapeOf = (buffer: number): number[] => [(batch.bytes[buffer] ?? 0) / FLOAT_BYTES];
  const tasks = withPlainSteps(batch.kernels).map(({ inputs, output, product }): Task => {
    // A small result is taken to be wanted, since its readers are not known.
    if (output === null) isKept.push(true);
    const outputs = [output ?? bytes.push(0) - 1];
    const cost = product
      ? costOf(product.kernel, product.inputs, [product.output], { transposeA: product.transposeA })
      : costOf('', inputs.map(shapeOf), outputs.map(shapeOf), {});
    return { inputs, outputs, cost };
  });
  const extraCost = batch.type === 'update' ? 0 : DEFAULT_RECOMPUTE * tasks.reduce((sum, { cost }) => sum + cost, 0);
  // An update keeps the old weights until it has shown that the rest will fit, with its largest buffer to spare.
  const spareBytes = batch.type === 'update' ? bytes.reduce((a, b) => Math.max(a, b), 0) : 0;
  return batch.baseBytes + spareBytes + new Planner().schedule({ tasks, bytes, isKept }, extraCost).peakBytes;
}

/** Null where the saver is on already, or does nothing on the backend in use. */
export function saverPlanFor(engine: Engine): typeof savedPeakOf | null {
  return deferralOf(engine).saver || !BACKENDS[engine.backendName ?? ''] ? null : savedPeakOf;
}
