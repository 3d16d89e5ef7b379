import type { AssignableVariable } from '../engine-types.js';
import { commitStep, type OldValue } from '../planner/commit-step.js';
import type { Problem, Schedule } from '../planner/schedule.js';
import type { RealTensors } from '../real-tensors.js';
import { type Call, StandIn, type Value } from '../record/graph.js';
import type { Assignments } from './assignments.js';

/** When to let go of the variables' old values: after `step`, and each no sooner than the step that it is listed at. */
export interface Commit {
  step: number;
  variablesAt: Map<number, AssignableVariable[]>;
}

/** Some calls of the record, put in the planner's terms. */
export class Run {
  readonly calls: readonly Call[];
  /** By their numbers in the problem. */
  readonly values: Value[] = [];
  readonly problem: Problem = { tasks: [], bytes: [], isKept: [] };

  /** The calls that leave the record must have left it, so that what is still wanted is what must be kept. */
  constructor(calls: readonly Call[], tensors: RealTensors) {
    this.calls = calls;
    const { tasks, bytes, isKept } = this.problem;
    const slotOf = (value: Value): number => {
      if (this.values[value.slot] === value) return value.slot;
      const staysAnyway = value.real !== null && (value.isWanted || !tensors.isOnlyHolder(value.real));
      bytes.push(staysAnyway ? 0 : value.bytes);
      isKept.push(value.isWanted && value.call === null);
      value.slot = this.values.push(value) - 1;
      return value.slot;
    };
    for (const { inputs, outputs, cost } of calls) {
      tasks.push({ inputs: inputs.map(slotOf), outputs: outputs.map(slotOf), cost });
    }
  }

  /** `freeBytes` is what the run may add to the memory in use and stay under an earlier peak. */
  commitOf({ order, bytesAt }: Schedule, { olds }: Assignments, freeBytes: number): Commit {
    const { tasks, bytes } = this.problem;
    const madeAt = new Map<Value | undefined, number>();
    const readAt = new Map<object | undefined, number>();
    order.forEach((task, step) => {
      for (const slot of tasks[task]?.outputs ?? []) madeAt.set(this.values[slot], step);
      for (const slot of tasks[task]?.inputs ?? []) readAt.set(this.values[slot]?.real?.dataId, step);
    });
    const variablesAt = new Map<number, AssignableVariable[]>();
    const freeable: OldValue[] = [];
    for (const [variable, old] of olds) {
      const value = variable.dataId instanceof StandIn ? variable.dataId.standsFor : null;
      const step = value && madeAt.get(value);
      if (!value || step == null) continue;
      variablesAt.set(step, [...(variablesAt.get(step) ?? []), variable]);
      freeable.push({ bytes: value.bytes, afterStep: Math.max(step, readAt.get(old.dataId) ?? 0) });
    }
    const largest = bytes.reduce((most, size) => Math.max(most, size), 0);
    return { step: commitStep(bytesAt, freeable, largest, freeBytes), variablesAt };
  }
}
