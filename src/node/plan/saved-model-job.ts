// Works out what to trace for a saved model, from the model and the command line.
import { InputError } from '../../core/input-error.js';
import type { Setting, WhatIfs } from '../../core/plan/plan.js';
import { type Batch, isLayersModel, type Model } from '../../dry-run/model-steps.js';
import { countOf } from './choices.js';
import type { ModelJob } from './model-tracer.js';

export interface SavedModelChoices {
  /** Without the batch: `224,224,3`, or `{size};10` for two inputs. */
  inputShape: string | undefined;
  /** The command line lists a size, which fills in the model's open dimensions. */
  hasSize: boolean;
  inference: boolean;
  loss: string | undefined;
  whatIfs: WhatIfs;
}

export interface SavedModelJob extends Omit<ModelJob, 'outputDir' | 'target'> {
  usesSize: boolean;
  /** The only batch size that the model takes, where its input fixes one. */
  fixedBatch: number | null;
  /** What is planned, for the report's heading. */
  description: string;
}

/** A null dimension is filled in with the size. */
type Dimensions = (number | null)[];

const DEFAULT_LOSS = 'meanSquaredError';

function declaredShapes(model: Model): Dimensions[] {
  return model.inputs.map(({ shape = [] }) => shape.map((size) => (size !== null && size > 0 ? size : null)));
}

function spell(shapes: Dimensions[]): string {
  return shapes.map((shape) => shape.map((size) => size ?? '{size}').join(',')).join(';');
}

function sampleShapes(model: Model, { inputShape, hasSize }: SavedModelChoices): Dimensions[] {
  const declared = declaredShapes(model).map((shape) => shape.slice(1));
  if (inputShape === undefined) {
    if (hasSize || !declared.flat().includes(null)) return declared;
    throw new InputError(
      `the model's input has open dimensions. Give --size N, or --input-shape with numbers in: ${spell(declared)}`,
    );
  }
  const given = inputShape.split(';').map((shape) =>
    shape
      .replace(/^\s*[[(]|[\])]\s*$/g, '')
      .split(/[,x]/)
      .map((size) => (size.trim() === '{size}' ? null : countOf(size, '--input-shape'))),
  );
  const agrees = (shape: Dimensions, at: number): boolean => {
    const known = declared[at] ?? [];
    return (
      known.length === 0 ||
      (known.length === shape.length && known.every((size, axis) => size === null || size === shape[axis]))
    );
  };
  if (given.length === declared.length && given.every(agrees)) return given;
  throw new InputError(
    `--input-shape ${inputShape} does not suit the model, whose input is ${spell(declared)} without the batch`,
  );
}

function camelCase(name: string): string {
  return name.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
}

export function savedModelJob(model: Model, choices: SavedModelChoices): SavedModelJob {
  const { whatIfs, inference } = choices;
  const shapes = sampleShapes(model, choices);
  const inputsAt = ({ batch, size }: Setting): Batch =>
    shapes.map((shape, at) => ({
      shape: [batch ?? 1, ...shape.map((length) => length ?? size ?? 1)],
      dtype: model.inputs[at]?.dtype ?? 'float32',
    }));
  const common = {
    model,
    inputsAt,
    whatIfs,
    usesSize: shapes.flat().includes(null),
    fixedBatch: declaredShapes(model)[0]?.[0] ?? null,
  };
  if (inference || !isLayersModel(model)) {
    if (whatIfs.optimizer !== null || whatIfs.accumulate > 1 || choices.loss !== undefined) {
      throw new InputError(
        `${inference ? 'inference' : 'a graph model is planned for inference, which'} takes no --optimizer, --loss or --accumulate`,
      );
    }
    return { ...common, training: null, description: 'inference' };
  }
  const optimizer = whatIfs.optimizer ?? (model.optimizer_ ? null : 'adam');
  const losses = choices.loss?.split(',').map(camelCase);
  const loss = (losses?.length === 1 ? losses[0] : losses) ?? model.loss ?? DEFAULT_LOSS;
  const lossName = typeof loss === 'object' ? Object.values(loss).join(', ') : loss;
  const assumed = [
    whatIfs.optimizer === null && !model.optimizer_ ? '--optimizer' : [],
    losses === undefined && !model.loss ? '--loss' : [],
  ].flat();
  const note = assumed.length === 0 ? '' : ` (assumed: choose with ${assumed.join(' and ')})`;
  const description = `training with ${optimizer ?? model.optimizer_?.getClassName?.()} and ${lossName}${note}`;
  return { ...common, training: { optimizer, loss, targetsAt: null }, description };
}
