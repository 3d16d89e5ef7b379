import { InputError, messageOf } from '../../core/input-error.js';
import type { OptimizerName, Setting, Target, Trace, TraceOrder, WhatIfs } from '../../core/plan/plan.js';
import type { Outcome } from '../../core/plan/search.js';
import { traceOf } from '../../core/plan/trace.js';
import type { Profile } from '../../core/profile.js';
import { ProfileReducer } from '../../core/reducer.js';
import { watchFacts } from '../../dry-run/facts.js';
import { type Batch, type Model, outputShapes, runInference, runTraining } from '../../dry-run/model-steps.js';
import { newOptimizer, type Updater } from '../../dry-run/optimizer-swap.js';
import { PoolWatch } from '../../dry-run/pool-watch.js';
import { watchReads } from '../../dry-run/read-watch.js';
import { inSandbox } from '../../dry-run/sandbox.js';
import { applyWhatIfs } from '../../dry-run/what-ifs.js';
import { cardPoolGrows } from '../../probes/memory-limit.js';
import { currentEngine } from '../../tfjs/engine-watch.js';
import type { Engine } from '../../tfjs/types.js';
import { activeSession } from '../active-session.js';
import { startScopedTracker } from '../measure/scoped-tracker.js';
import { RunOutput } from '../output/run-output.js';
import { whatIfsOf } from './choices.js';
import { newDryRun } from './kept-runs.js';

export interface ModelJob {
  model: Model;
  inputsAt(setting: Setting): Batch;
  /** Null for inference. In it, null stands for the model's own, and for targets in the shape that the loss takes. */
  training: {
    optimizer: OptimizerName | Updater | null;
    loss: unknown;
    targetsAt: ((setting: Setting) => Batch) | null;
  } | null;
  whatIfs: WhatIfs;
  target: Target;
  outputDir: string | null;
}

/** Takes the place of a run's files, where none are kept. */
function inMemory(): Pick<RunOutput, 'add'> & { finish(): { profile: Profile } } {
  const reducer = new ProfileReducer();
  const run = { runId: '', startedAt: '', command: [], cwd: '', pid: 0, threadId: 0, nodeVersion: '', planned: true };
  reducer.add({ type: 'run', ...run });
  return { add: (record) => reducer.add(record), finish: () => ({ profile: reducer.profile() }) };
}

function traceIn(engine: Engine, job: ModelJob, setting: TraceOrder): Trace {
  const { model, inputsAt, training, target, outputDir } = job;
  const whatIfs = whatIfsOf(job.whatIfs, setting);
  const touched = [model, Object(training?.optimizer)];
  const inputs = inputsAt(setting);
  const outputs = training ? inSandbox(engine, touched, () => outputShapes(engine, model, inputs)) : [];
  return inSandbox(engine, touched, (patches) => {
    const settings = outputDir === null ? null : newDryRun(outputDir, setting);
    const output = settings ? new RunOutput(settings) : inMemory();
    const { tracker, stop } = startScopedTracker('plan', false, (record) => output.add(record));
    try {
      const facts = watchFacts(tracker, new PoolWatch(whatIfs, cardPoolGrows()));
      // The optimizer is swapped by compiling with it.
      const unapplied = applyWhatIfs(tracker, patches, { ...whatIfs, optimizer: null });
      const warnings = new Set<string>();
      watchReads(tracker, patches, () =>
        warnings.add(
          "The model reads tensor values. A dry run makes them up, so its shapes may differ from a real run's.",
        ),
      );
      if (training) {
        const { optimizer, loss, targetsAt } = training;
        const updater = typeof optimizer === 'string' ? newOptimizer(tracker, optimizer) : optimizer;
        runTraining(tracker, model, inputs, outputs, {
          optimizer: updater,
          loss,
          targets: targetsAt?.(setting) ?? null,
        });
      } else {
        runInference(tracker, model, inputs);
      }
      stop();
      const refusal = unapplied();
      if (refusal) throw new InputError(refusal);
      output.add({ type: 'end', exitCode: null, signal: null, error: null });
      const trace = traceOf(setting, output.finish().profile, facts, target);
      return { ...trace, warnings: [...trace.warnings, ...warnings], folder: settings?.outputDir ?? null };
    } finally {
      tracker.abort();
    }
  });
}

/** Traces a live model at one setting, and leaves it as it was. */
export function traceModel(job: ModelJob, setting: TraceOrder): Outcome {
  const engine = currentEngine();
  if (!engine) throw new Error('plan needs TF.js to be loaded first');
  const resume = activeSession()?.pause();
  try {
    return traceIn(engine, job, setting);
  } catch (error) {
    if (error instanceof InputError) throw error;
    return { failure: `the model failed (${messageOf(error).split('\n')[0]})` };
  } finally {
    resume?.();
  }
}
