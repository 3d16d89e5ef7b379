// Takes a model through the steps that show its peak over an epoch. It runs inside the sandbox.
import { InputError } from '../core/input-error.js';
import type { Operand } from '../tfjs/shapes/operand.js';
import { isTensor, isVariable, type Layer, type Optimizer, type Tensor } from '../tfjs/types.js';
import type { Tracker } from '../tracker/tracker.js';
import type { Updater } from './optimizer-swap.js';

interface Port {
  name: string;
  shape?: (number | null)[];
  dtype?: string;
}

/** A LayersModel, or a GraphModel, which has `inputs` and `execute` alone. */
export interface Model extends Layer {
  inputs: Port[];
  outputs: Port[];
  /** A Sequential trains the model inside it. */
  model?: Model;
  loss?: unknown;
  metrics?: unknown;
  lossFunctions: { name: string }[];
  optimizer_?: Updater & Optimizer;
  compile(args: { optimizer: unknown; loss: unknown; metrics: unknown }): void;
  makeTrainFunction(): (data: Tensor[]) => Tensor[];
  makeTestFunction(): void;
  testFunction(data: Tensor[]): Tensor[];
  predictOnBatch(inputs: Tensor[]): Tensor | Tensor[];
  execute(inputs: Tensor[]): Tensor | Tensor[];
}

export type Batch = Pick<Operand, 'shape' | 'dtype'>[];

export interface Training {
  /** Null for the model's own. */
  optimizer: Updater | null;
  loss: unknown;
  /** Null for targets in the shape that the loss takes. */
  targets: Batch | null;
}

export function isLayersModel(model: object): boolean {
  return 'makeTrainFunction' in model;
}

function make({ engine }: Pick<Tracker, 'engine'>, batch: Batch): Tensor[] {
  const fill = ({ shape, dtype }: Batch[number]): unknown =>
    engine.runKernelFunc({ kernelName: 'Fill', inputs: {}, attrs: { shape, value: 0, dtype } });
  return batch.map(fill) as Tensor[];
}

function predict(model: Model, inputs: Tensor[]): Tensor[] {
  return [isLayersModel(model) ? model.predictOnBatch(inputs) : model.execute(inputs)].flat();
}

/** Only running a model tells the shapes of its outputs, where its inputs' are open. */
export function outputShapes(engine: Tracker['engine'], model: Model, inputs: Batch): number[][] {
  return predict(model, make({ engine }, inputs)).map(({ shape }) => shape);
}

/** The sandbox's engine knows no variable, so it is given those that the step uses. */
function enlist(tracker: Tracker, held: unknown[]): void {
  for (const value of held.flat()) {
    const tensor: unknown = isTensor(value) ? value : Reflect.get(Object(value), 'variable');
    if (!isTensor(tensor)) continue;
    if (isVariable(tensor)) tracker.engine.state.registeredVariables[tensor.name] = tensor;
    tracker.adopt({ tensors: [tensor] });
  }
}

function enlistWeights(tracker: Tracker, model: Model): void {
  tracker.adopt({ model });
  if (isLayersModel(model)) enlist(tracker, [model.weights.map(({ val }) => val)]);
}

export function runInference(tracker: Tracker, model: Model, inputs: Batch): void {
  enlistWeights(tracker, model);
  tracker.engine.tidy(() => void predict(model, make(tracker, inputs)));
}

/** Two steps, since the second is the first with the optimizer's state, and then a validation batch. */
export function runTraining(
  tracker: Tracker,
  whole: Model,
  inputs: Batch,
  outputs: number[][],
  training: Training,
): void {
  enlistWeights(tracker, whole);
  const optimizer = training.optimizer ?? whole.optimizer_;
  const loss = training.loss ?? whole.loss;
  if (!optimizer || !loss) throw new InputError('the model is not compiled, so it needs an optimizer and a loss');
  enlist(tracker, Object.values(optimizer));
  if (optimizer !== whole.optimizer_ || loss !== whole.loss) whole.compile({ optimizer, loss, metrics: whole.metrics });
  const model = whole.model ?? whole;
  const takesIndices = (at: number): boolean => /^sparse/i.test(model.lossFunctions[at]?.name ?? '');
  const targets =
    training.targets ??
    outputs.map((shape, at) => ({ shape: takesIndices(at) ? shape.with(-1, 1) : shape, dtype: 'float32' }));
  const train = model.makeTrainFunction();
  model.makeTestFunction();
  for (const step of [train, train, model.testFunction]) {
    tracker.engine.tidy(() => {
      for (const result of step(make(tracker, [...inputs, ...targets]))) result.kept = false;
    });
  }
}
