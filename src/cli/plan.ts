import { existsSync } from 'node:fs';
import path from 'node:path';
import type { InferredOptionTypes } from 'yargs';
import { renderPlanText } from '../../reporters/plan/text.js';
import { renderJson } from '../../reporters/text/json.js';
import { InputError } from '../core/input-error.js';
import { makePlan } from '../core/plan/make-plan.js';
import { OPTIMIZERS, type Plan, type Setting, type WhatIfs } from '../core/plan/plan.js';
import type { Outcome } from '../core/plan/search.js';
import { describeSetting, type PlanRequest } from '../core/plan/tracing.js';
import { checkProgram, type Program } from '../node/launch/launch.js';
import { countOf, countsOf, optimizerNamed, targetOf } from '../node/plan/choices.js';
import { keepAnswer } from '../node/plan/kept-runs.js';
import { Interrupted, ScriptTracer } from '../node/plan/script-tracer.js';
import { defineCommand, textOption } from './command.js';
import { outputOptions, tableWidth, writeOutput } from './output.js';
import { filesNamedBy, refuseToOverwrite } from './overwrite-check.js';
import { startProgress } from './progress.js';
import { recomputeOf, SAVER_OPTIONS } from './saver-options.js';

const OPTIONS = {
  card: textOption("A card's size, such as 8GiB. Finds the largest batch that fits"),
  memory: textOption("The same for the allocator's pool, which is smaller than its card"),
  batch: textOption('The values of {batch} to trace, such as 1,2,4'),
  size: textOption(
    "The values of {size}, an image size or a sequence length. In a saved model, of the input's open dimensions",
  ),
  'size-step': textOption('With {size} and no --size, finds the largest size that is a multiple of this (32)'),
  optimizer: textOption(`What if the optimizer were ${OPTIMIZERS.join(', ')}`),
  accumulate: textOption('What if the gradients of this many batches were summed for each update'),
  precision: {
    choices: ['full', 'mixed'],
    requiresArg: true,
    describe: 'What if activations were half-size (an estimate)',
  },
  ...SAVER_OPTIONS,
  loss: textOption('For a saved model: the loss, such as categoricalCrossentropy'),
  'input-shape': textOption('For a saved model: the shape of one sample, such as 224,224,3. Put ; between inputs'),
  inference: { type: 'boolean', describe: 'For a saved model: plan predictions, not training' },
  require: textOption('For a saved model: a module that registers its custom layers'),
  'output-dir': textOption('Keep the dry runs in this folder, for report and diff'),
  ...outputOptions('text', 'json'),
} as const;
const DEFAULT_BATCHES = [1, 8, 32];
const DEFAULT_SIZE_STEP = 32;

type Options = InferredOptionTypes<typeof OPTIONS>;

/** What is planned: a script or a saved model. */
interface Subject {
  title: string;
  usesBatch: boolean;
  usesSize: boolean;
  fixedBatch: number | null;
  warnings: string[];
  trace(setting: Setting): Outcome | Promise<Outcome>;
}

function modelFileOf(operand: string): string | null {
  const file = operand.replace(/^file:\/\//, '');
  return (
    [file, path.join(file, 'model.json')].find((name, at) =>
      at === 0 ? /\.json$/i.test(name) : file !== '' && existsSync(name),
    ) ?? null
  );
}

function scriptSubject(program: Program, options: Options, whatIfs: WhatIfs): Subject {
  checkProgram(program);
  for (const name of ['loss', 'input-shape', 'inference', 'require'] as const) {
    if (options[name] !== undefined) throw new InputError(`--${name} is for a saved model, not a script`);
  }
  const uses = (placeholder: string): boolean => program.words.some((word) => word.includes(placeholder));
  const tracer = new ScriptTracer(program, whatIfs, targetOf(options), options['output-dir'] ?? null);
  const subject = { title: program.words.join(' '), usesBatch: uses('{batch}'), usesSize: uses('{size}') };
  return { ...subject, fixedBatch: null, warnings: [], trace: (setting) => tracer.trace(setting) };
}

async function modelSubject(file: string, options: Options, whatIfs: WhatIfs): Promise<Subject> {
  // Loaded late, since they bring in the tracker, which the plan of a script runs only in the script's process.
  const { filesOfModel, openSavedModel } = await import('../node/plan/saved-model.js');
  const { savedModelJob } = await import('../node/plan/saved-model-job.js');
  const { traceModel } = await import('../node/plan/model-tracer.js');
  refuseToOverwrite(options.output, filesOfModel(file));
  const warnings: string[] = [];
  const model = await openSavedModel(file, options.require === undefined ? [] : [options.require], warnings);
  const { description, usesSize, fixedBatch, ...job } = savedModelJob(model, {
    inputShape: options['input-shape'],
    hasSize: options.size !== undefined || options['size-step'] !== undefined,
    inference: options.inference ?? false,
    loss: options.loss,
    whatIfs,
  });
  if (fixedBatch !== null) warnings.push(`The model's input is fixed at batch ${fixedBatch}, so no other was tried.`);
  const trace = (setting: Setting): Outcome =>
    traceModel({ ...job, target: targetOf(options), outputDir: options['output-dir'] ?? null }, setting);
  return { title: `${file}, ${description}`, usesBatch: true, usesSize, fixedBatch, warnings, trace };
}

function requestOf(options: Options, { usesBatch, usesSize, fixedBatch }: Subject, whatIfs: WhatIfs): PlanRequest {
  const { memoryBytes, cardBytes } = targetOf(options);
  const listed = (name: 'batch' | 'size'): number[] | undefined =>
    options[name] === undefined ? undefined : countsOf(options[name].split(','), `--${name}`);
  const [batches = fixedBatch === null ? undefined : [fixedBatch], sizes] = [listed('batch'), listed('size')];
  if (!usesBatch && (batches || (memoryBytes !== null && !usesSize))) {
    throw new InputError(
      "put {batch} among the script's arguments, as in: plan --memory 8GiB train.js --batch-size {batch}",
    );
  }
  if (sizes && !usesSize)
    throw new InputError('--size has nothing to fill in: no {size} in the arguments, and no open input dimension');
  const searchesSize = usesSize && !sizes;
  if (searchesSize && (memoryBytes === null || (usesBatch && batches?.length !== 1))) {
    throw new InputError(
      'list the values of {size} with --size, or give --card or --memory and one --batch to find the largest',
    );
  }
  return {
    memoryBytes,
    cardBytes,
    batches: usesBatch ? (batches ?? (memoryBytes === null ? DEFAULT_BATCHES : 'search')) : [null],
    sizes: searchesSize ? 'search' : (sizes ?? [null]),
    sizeStep: countOf(options['size-step'] ?? DEFAULT_SIZE_STEP, '--size-step'),
    whatIfs,
  };
}

async function traceEach(request: PlanRequest, subject: Subject): Promise<Plan> {
  const progress = startProgress('Tracing');
  try {
    const planning = makePlan(request);
    let turn = planning.next();
    while (!turn.done) {
      progress.update(`Tracing ${describeSetting(turn.value)}`);
      turn = planning.next(await subject.trace(turn.value));
    }
    return { ...turn.value, warnings: [...subject.warnings, ...turn.value.warnings] };
  } finally {
    progress.stop();
  }
}

export default defineCommand({
  usage: [
    'plan [OPTIONS] SCRIPT [ARGS... with {batch} and {size}]',
    'plan [OPTIONS] -- COMMAND [ARGS...]',
    'plan model.json [OPTIONS]',
  ],
  options: OPTIONS,
  startsProgram: (operand) => modelFileOf(operand) === null,
  async run(options, program) {
    const [first, ...rest] = program.words;
    if (first === undefined) throw new InputError('name a script or a model.json to plan');
    const recompute = recomputeOf(options);
    const whatIfs: WhatIfs = {
      optimizer: options.optimizer === undefined ? null : optimizerNamed(options.optimizer),
      accumulate: countOf(options.accumulate ?? 1, '--accumulate'),
      precision: options.precision ?? 'full',
      ...(recompute !== undefined && { recompute }),
    };
    const file = program.isCommand ? null : modelFileOf(first);
    if (file !== null && rest.length > 0)
      throw new InputError(`a saved model takes no arguments, and was given ${rest[0]}`);
    refuseToOverwrite(options.output, filesNamedBy([...program.words, options.require ?? []].flat()));
    const subject =
      file === null ? scriptSubject(program, options, whatIfs) : await modelSubject(file, options, whatIfs);
    try {
      const plan = await traceEach(requestOf(options, subject, whatIfs), subject);
      if (options['output-dir'] !== undefined) keepAnswer(plan, options['output-dir']);
      const { format, output } = options;
      writeOutput(
        format === 'json' ? renderJson(plan) : renderPlanText(plan, subject.title, tableWidth(output)),
        output,
      );
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      // A shell stops its own loop only if the command died of the signal.
      process.kill(process.pid, error.signal);
    }
    return 0;
  },
});
