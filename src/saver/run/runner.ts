import type { RunTotals } from '../../tfjs/deferral.js';
import { isVariable } from '../../tfjs/types.js';
import { Planner } from '../planner/planner.js';
import type { Schedule } from '../planner/schedule.js';
import type { Call, Value } from '../record/graph.js';
import { Assignments } from './assignments.js';
import { execute, type Parts, settle } from './executor.js';
import { Run } from './run.js';
import { selectFor, totalCost, within } from './selection.js';

/** A backward pass takes about twice the work of its forward pass. */
const STEP_PER_FORWARD_PASS = 3;

interface RunOptions {
  /** The calls that stay in the record. */
  staying?: ReadonlySet<Call>;
  /** The work that the planner may add. */
  extraCost?: number;
  /** The assignments so far become final with this run. */
  commits?: boolean;
}

/** A call's first run earns a share of its cost, and a repeat spends its cost. */
function balanceOf(calls: Call[], recompute: number): number {
  return calls.reduce((sum, { cost, hasRun }) => sum + (hasRun ? -cost : recompute * cost), 0);
}

/** Runs the record, in whole or in part. A run that fails takes the whole record with it, and leaves nothing behind. */
export class Runner {
  readonly assignments: Assignments;
  isRunning = false;
  failedRuns = 0;
  readonly #parts: Parts;
  readonly #planner = new Planner();
  /** The extra work that the runs for reads have earned and not spent, since the whole record last ran. */
  #credit = 0;
  /** What they overspent before that, which later runs pay off. */
  #debt = 0;
  /** How far the last run's peak lay above its end. */
  #headroomBytes = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.assignments = new Assignments(parts.tensors);
  }

  runAll(recompute: number, commits: boolean): void {
    const calls = this.#parts.record.calls();
    const balance = this.#credit + balanceOf(calls, recompute);
    this.#credit = 0;
    this.#debt = Math.max(0, this.#debt - balance);
    if (calls.length > 0) this.#run(calls, { extraCost: balance, commits });
    if (commits) this.assignments.commit();
  }

  /** Computes some values, for a read or for a kernel that cannot wait. */
  runFor(wanted: readonly Value[], recompute: number): void {
    const { engine, record } = this.#parts;
    const { calls, mayStay } = selectFor(record, wanted);
    this.#credit += balanceOf(calls, recompute);
    // On a tape, what is not kept will surely be made again. Elsewhere it seldom is, so all goes unless work is owed.
    const onTape = recompute * STEP_PER_FORWARD_PASS * totalCost(calls);
    const offTape = recompute > 0 && this.#credit >= this.#debt ? Number.POSITIVE_INFINITY : 0;
    this.#run(calls, { staying: within(mayStay, engine.state.gradientDepth > 0 ? onTape : offTape) });
  }

  /** Puts the variables back, and disposes every tensor that was waiting for a value. */
  abandon(running: readonly Value[] = []): void {
    const { record } = this.#parts;
    const waiting = record.calls();
    for (const call of waiting) record.remove(call);
    const values = [...running, ...waiting.flatMap(({ inputs, outputs }) => [...inputs, ...outputs])];
    this.assignments.undo();
    for (const value of values) {
      const tensors = value.standIns.flatMap((standIn) => standIn.tensors.filter(({ dataId }) => dataId === standIn));
      // A variable that is left on a stand-in is past its commit, and its new value has been made.
      if (value.real && tensors.some(isVariable)) this.#finish([value]);
      else for (const tensor of tensors) tensor.dispose();
      record.free(value);
    }
  }

  #run(calls: Call[], { staying, extraCost = 0, commits }: RunOptions): void {
    const { engine, record, tensors, deferral } = this.#parts;
    for (const call of calls.toReversed()) {
      if (staying?.has(call) && call.outputs.some((output) => output.isWanted)) record.markRepeatable(call);
      else record.remove(call);
    }
    const run = new Run(calls, tensors);
    const startMs = performance.now();
    const schedule = this.#planner.schedule(run.problem, extraCost);
    const totals = {
      kernels: 0,
      repeatedKernels: 0,
      work: 0,
      repeatedWork: 0,
      planningMs: performance.now() - startMs,
    };

    this.isRunning = true;
    // The tape does not record inside a kernel.
    engine.state.kernelDepth++;
    for (const watcher of deferral.watchers) watcher.runBegan();
    try {
      this.#follow(run, schedule, totals, commits === true);
      this.#finish(run.values);
    } catch (error) {
      this.failedRuns++;
      this.abandon(run.values);
      throw error;
    } finally {
      this.isRunning = false;
      engine.state.kernelDepth--;
      this.#headroomBytes = schedule.peakBytes - (schedule.bytesAt.at(-1) ?? 0);
      for (const watcher of deferral.watchers) watcher.runEnded(totals);
    }
  }

  #follow(run: Run, schedule: Schedule, totals: RunTotals, commits: boolean): void {
    const { record } = this.#parts;
    const { assignments } = this;
    const commit =
      commits && assignments.olds.size > 0 ? run.commitOf(schedule, assignments, this.#headroomBytes) : null;
    let committedTo = 0;
    schedule.order.forEach((task, step) => {
      const call = run.calls[task] as Call;
      execute(this.#parts, call);
      totals[call.hasRun ? 'repeatedKernels' : 'kernels']++;
      totals[call.hasRun ? 'repeatedWork' : 'work'] += call.cost;
      call.hasRun = true;
      for (const slot of schedule.frees[step] ?? []) record.free(run.values[slot] as Value);
      for (; commit && step >= commit.step && committedTo <= step; committedTo++) {
        for (const variable of commit.variablesAt.get(committedTo) ?? []) assignments.forget(variable);
      }
    });
  }

  #finish(values: readonly Value[]): void {
    const { engine, record } = this.#parts;
    engine.startScope('settle');
    try {
      for (const value of values) {
        if (value.call) continue;
        const isNew = value.real !== null && record.leafOn(value.real.dataId) === undefined;
        if (value.standIns.length > 0) settle(this.#parts, value);
        if (value.readers === 0) record.free(value);
        else if (isNew) record.listLeaf(value);
      }
    } finally {
      engine.endScope();
    }
  }
}
