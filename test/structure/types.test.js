// Programs that use the package's types, compiled against the real TF.js.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node, project, root } from '../support/programs.js';

/** Each line of it compiled against the first release. */
const RELEASED = `
import type * as tf from '@tensorflow/tfjs';
import * as memlab from 'tfjs-memlab';
import type { PeakMeasurement, Plan, PlanOptions, PlanPoint, RunResult, StartOptions } from 'tfjs-memlab';
import 'tfjs-memlab/register';

declare const model: tf.Sequential, x: tf.Tensor2D, optimizer: tf.Optimizer, untyped: object, options: StartOptions;
memlab.start(options);
memlab.markStep();
memlab.snapshot('a');
const named: tf.Tensor2D = memlab.nameTensor(x, 'x');
const result: RunResult | null = memlab.stop();
const peak: PeakMeasurement<number> = memlab.measurePeak(() => 1);
const later: Promise<PeakMeasurement<number>> = memlab.measurePeak(async () => 1);
const checked: Promise<string> = memlab.assertNoLeaks(async () => '');
const choices: PlanOptions = { memory: '8GiB', batch: [1, 2], optimizer, targets: [x] };
const points: PlanPoint[] = memlab.plan(model, x, choices).points;
memlab.plan(untyped, [{ shape: [1, 2], dtype: 'int32' }]);
const forward = (...args: Parameters<typeof memlab.plan>): Plan => memlab.plan(...args);
forward(untyped, x);
const generic = <Model extends object>(any: Model): Plan => memlab.plan(any, x);
const asValue: (model: object, example: { shape: number[] }) => Plan = memlab.plan;
const mock: typeof memlab.plan = (model: object) => forward(model, x);
`;

const PRECISE = `
import type * as tf from '@tensorflow/tfjs';
import { type Example, type PlanModel, plan } from 'tfjs-memlab';

declare const layers: tf.LayersModel, sequential: tf.Sequential, graph: tf.GraphModel, x: tf.Tensor, layer: tf.layers.Layer;
const models: PlanModel[] = [layers, sequential, graph];
const examples: Example[] = [x, [x, x], { shape: [1, 2] }];
// @ts-expect-error
const notModel: PlanModel = layer;
// @ts-expect-error
const notExample: Example = [1, 2];
// @ts-expect-error
plan(layers, x, { precision: 'half' });
`;

test('programs written for the first release still compile, as ESM and as CommonJS, and a model has a type', () => {
  const files = { 'released.mts': RELEASED, 'released.cts': RELEASED, 'precise.mts': PRECISE, 'precise.cts': PRECISE };
  const tsc = path.join(root, 'node_modules', 'typescript', 'bin', 'tsc');
  const args = [tsc, '--noEmit', '--strict', '--skipLibCheck', '--module', 'node20', ...Object.keys(files)];
  const { status, stdout } = node(args, { cwd: project(files) });
  assert.equal(status, 0, stdout);
});
