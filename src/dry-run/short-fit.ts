// Cuts `fit` and `fitDataset` down to the batches that reach their peak, and keeps the rest of what they hold.
import type { Patches } from '../tfjs/patches.js';
import type { Engine, Tensor } from '../tfjs/types.js';

type Method = (this: Model, ...args: unknown[]) => unknown;

interface Model extends Record<'fitLoop' | 'testLoop' | 'fitDataset' | 'evaluateDataset', Method> {
  checkNumSamples(inputs: Tensor[]): number;
}

interface BatchIterator {
  next(): Promise<{ value: unknown; done: boolean }>;
}

interface Dataset {
  size?: number;
  iterator(): Promise<BatchIterator>;
}

export interface FitListener {
  /** `samples` is null for a dataset, whose `batch` is too. Returns what to call when the fit is over. */
  begin(batch: number | null, samples: number | null): () => void;
  sawUnlikeBatches(): void;
}

const DEFAULT_BATCH = 32;
/** Batches of ever new shapes, such as sentences, are followed this far. */
const MAX_UNLIKE_BATCHES = 32;

/** Two whole batches, since the second is the first with the optimizer's state, and the part-batch at the end. */
function samplesToRun(samples: number, batch: number): number {
  return Math.min(samples, 2 * batch + (samples % batch));
}

function shapesIn(value: unknown): string {
  if (typeof value !== 'object' || value === null) return '';
  return 'shape' in value ? `[${value.shape}]` : Object.values(value).map(shapesIn).join('');
}

/** Ends once a batch repeats the shapes of an earlier one, and calls `onEnough` at that batch. */
function shortened(source: Dataset | BatchIterator, listener: FitListener, onEnough: () => void): Dataset {
  const seen: string[] = [];
  let hasEnough = false;
  const cut = (batches: BatchIterator): BatchIterator => ({
    async next() {
      const item = hasEnough ? { value: null, done: true } : await batches.next();
      if (item.done) return item;
      seen.push(shapesIn(item.value));
      const kinds = new Set(seen).size;
      // A part-batch at the end of an epoch makes two kinds.
      if (kinds > 2) listener.sawUnlikeBatches();
      hasEnough = seen.length >= MAX_UNLIKE_BATCHES || (kinds <= 2 && seen.length > kinds);
      if (hasEnough) onEnough();
      return item;
    },
  });
  const iterator = async (): Promise<BatchIterator> => cut('next' in source ? source : await source.iterator());
  return { size: (source as Dataset).size, iterator };
}

export function shortenFits(model: object, engine: Engine, patches: Patches, listener: FitListener): void {
  const prototype = model as Model;
  const runKernel = (kernelName: string, attrs: Record<string, unknown>): Tensor & { dispose(): void } =>
    engine.runKernelFunc({ kernelName, inputs: {}, attrs }) as Tensor & { dispose(): void };
  const standIn = (shape: number[], dtype: string): { dispose(): void } =>
    runKernel('Fill', { shape, value: 0, dtype });
  /** Both loops ask for the number of samples once, before they first wait. */
  const answerOnce = (self: Model, count: () => number): void => {
    self.checkNumSamples = () => {
      Reflect.deleteProperty(self, 'checkNumSamples');
      return count();
    };
  };

  patches.replace(prototype, 'fitLoop', (fitLoop) => {
    return async function (...args) {
      const [, [input], , batchSize, epochs] = args as [unknown, Tensor[], unknown, number?, number?];
      const [samples, batch] = [input?.shape[0] ?? 0, batchSize ?? DEFAULT_BATCH];
      const count = samplesToRun(samples, batch);
      const end = listener.begin(batch, samples);
      args[4] = Math.min(epochs ?? 1, Number(args[11] ?? 0) + (samples < 2 * batch ? 2 : 1));
      const skippedIndices = standIn([samples - count], 'float32');
      try {
        answerOnce(this, () => count);
        return await fitLoop.apply(this, args);
      } finally {
        skippedIndices.dispose();
        end();
      }
    };
  });

  // The loop frees no batch until it ends, so by its last one it holds a copy of all the validation data.
  patches.replace(prototype, 'testLoop', (testLoop) => {
    return function (...args) {
      const [, inputs, batch, , steps] = args as [unknown, Tensor[], number, unknown, number?];
      const samples = inputs[0]?.shape[0] ?? 0;
      const count = Math.min(samples, batch + (samples % batch));
      if (steps != null || count === samples) return testLoop.apply(this, args);
      // Made there, the stand-ins belong to the loop's scope and phase.
      answerOnce(this, () => {
        for (const { shape, dtype } of inputs) standIn(shape.with(0, samples - count), dtype);
        standIn([samples - count], 'float32');
        return count;
      });
      return testLoop.apply(this, args);
    };
  });

  patches.replace(prototype, 'fitDataset', (fitDataset) => {
    return async function (dataset, given) {
      if (!given || !dataset) return fitDataset.call(this, dataset, given);
      // The loop reads these two afresh at each turn.
      const args: { epochs?: number; batchesPerEpoch?: number } = { ...given };
      const lastEpoch = (): void => {
        Object.assign(args, { epochs: 0 }, args.batchesPerEpoch == null ? {} : { batchesPerEpoch: 1 });
      };
      const end = listener.begin(null, null);
      try {
        return await fitDataset.call(this, shortened(dataset as Dataset, listener, lastEpoch), args);
      } finally {
        end();
      }
    };
  });

  patches.replace(prototype, 'evaluateDataset', (evaluateDataset) => {
    return function (dataset, given) {
      const args: { batches?: number } = { ...(given as object) };
      const lastBatch = (): void => {
        if (args.batches != null) args.batches = 1;
      };
      return evaluateDataset.call(this, shortened(dataset as Dataset, listener, lastBatch), args);
    };
  });
}
