// The API's `plan`.
import { InputError } from '../../core/input-error.js';
import { makePlan } from '../../core/plan/make-plan.js';
import type { Plan, Setting, WhatIfs } from '../../core/plan/plan.js';
import { type Batch, isLayersModel, type Model } from '../../dry-run/model-steps.js';
import type { Updater } from '../../dry-run/optimizer-swap.js';
import { countOf, countsOf, optimizerNamed, targetOf } from './choices.js';
import { keepAnswer } from './kept-runs.js';
import { type ModelJob, traceModel } from './model-tracer.js';

/** A LayersModel, a Sequential or a GraphModel. The package brings no TF.js, so the type is told by its members. */
export interface PlanModel {
  readonly inputs: readonly { readonly name: string }[];
  execute(...args: never[]): unknown;
}

/** A tensor, or just its shape and dtype. The first axis is the batch. A list has one for each input or output. */
export type Example = { shape: readonly number[]; dtype?: string } | { shape: readonly number[]; dtype?: string }[];

export interface PlanOptions {
  /** The allocator's pool, in bytes or as `8GiB`. The plan then gives the largest batch that fits. */
  memory?: number | string;
  /** A card's size, in place of `memory`. The pool is worked out from it. */
  card?: number | string;
  /** The batches to trace. By default the example's, or a search where `memory` is given. */
  batch?: number | readonly number[];
  /** By default, a model is planned for training if it is compiled or a loss is given. */
  inference?: boolean;
  /** A name such as `adam`, or an optimizer. By default the model's own. */
  optimizer?: string | object;
  /** As `compile` takes it. By default the model's own. */
  loss?: unknown;
  /** For a loss whose targets are not in the shape of the model's outputs. */
  targets?: Example;
  /** The batches whose gradients are summed for one update. */
  accumulate?: number;
  precision?: 'full' | 'mixed';
  /** Keeps the captures there, for `report` and `diff`. */
  outputDir?: string;
}

function batchOf(example: Example, what: string): Batch {
  const parts = [example].flat();
  if (parts.length === 0 || parts.some((part) => !Array.isArray(part?.shape) || part.shape.length === 0)) {
    throw new TypeError(`${what} must be a tensor or { shape }, with the batch as its first axis, or a list of them`);
  }
  return parts.map(({ shape, dtype = 'float32' }) => ({ shape: shape.map((size) => countOf(size, 'a shape')), dtype }));
}

function resized(example: Batch): (setting: Setting) => Batch {
  return ({ batch }) => example.map(({ shape, dtype }) => ({ shape: shape.with(0, batch ?? 1), dtype }));
}

function trainingOf(
  model: Model,
  { inference, optimizer, loss, targets, accumulate }: PlanOptions,
): ModelJob['training'] {
  const asksForTraining = optimizer !== undefined || loss !== undefined || accumulate !== undefined;
  if (inference ?? !(asksForTraining || model.optimizer_)) {
    if (asksForTraining) throw new InputError('inference has no optimizer, loss or accumulation');
    return null;
  }
  if (!isLayersModel(model)) throw new InputError('a GraphModel can be planned for inference alone');
  return {
    optimizer: typeof optimizer === 'string' ? optimizerNamed(optimizer) : ((optimizer as Updater | undefined) ?? null),
    loss,
    targetsAt: targets === undefined ? null : resized(batchOf(targets, 'targets')),
  };
}

export function planModel(given: object, example: Example, options: PlanOptions = {}): Plan {
  const model = given as Model;
  if (typeof model?.execute !== 'function') throw new TypeError('plan takes a model, and then an example input');
  const inputs = batchOf(example, 'The example input');
  const { precision = 'full', batch, outputDir = null } = options;
  if (precision !== 'full' && precision !== 'mixed') throw new InputError('the precision is full or mixed');
  const training = trainingOf(model, options);
  const optimizer = typeof training?.optimizer === 'string' ? training.optimizer : null;
  const whatIfs: WhatIfs = { optimizer, accumulate: countOf(options.accumulate ?? 1, 'accumulate'), precision };
  const target = targetOf(options);
  const canSearch = batch === undefined && target.memoryBytes !== null && !((model.inputs[0]?.shape?.[0] ?? 0) > 0);
  const batches = canSearch ? 'search' : countsOf([batch ?? inputs[0]?.shape[0]].flat(), 'batch');

  const job: ModelJob = { model, inputsAt: resized(inputs), training, whatIfs, target, outputDir };
  const planning = makePlan({ ...target, batches, sizes: [null], sizeStep: 1, whatIfs });
  let turn = planning.next();
  while (!turn.done) turn = planning.next(traceModel(job, turn.value));
  if (outputDir !== null) keepAnswer(turn.value, outputDir);
  return turn.value;
}
