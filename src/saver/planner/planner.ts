import { MIB } from '../../core/units.js';
import { withRecomputation } from './recompute.js';
import { type Problem, type Schedule, scheduleOf } from './schedule.js';

/** A lower peak than this is not worth any work. */
const MIN_LOWERED_PEAK = 2 * MIB;
const MAX_KEPT_PLANS = 16;
/** Of all their signatures together, which is some 16 MiB. The latest plan is kept whatever its size. */
const MAX_KEPT_NUMBERS = 2e6;

function signatureOf({ tasks, bytes, isKept }: Problem, extraCost: number): number[] {
  const signature = [extraCost, tasks.length];
  for (const { inputs, outputs, cost } of tasks) {
    signature.push(cost, inputs.length, outputs.length);
    for (const buffer of inputs) signature.push(buffer);
    for (const buffer of outputs) signature.push(buffer);
  }
  return signature.concat(bytes.map((size, buffer) => (isKept[buffer] ? -1 - size : size)));
}

/** Schedules runs. A training's steps pose the same problem again and again, so it keeps its latest answers. */
export class Planner {
  #plans: { signature: number[]; order: number[] }[] = [];

  schedule(problem: Problem, extraCost: number): Schedule {
    const plain = scheduleOf(problem, [...problem.tasks.keys()]);
    if (extraCost <= 0 || plain.peakBytes < MIN_LOWERED_PEAK) return plain;
    const signature = signatureOf(problem, extraCost);
    const known = this.#plans.find(
      (plan) => plan.signature.length === signature.length && plan.signature.every((n, at) => n === signature[at]),
    );
    if (known) return scheduleOf(problem, known.order);
    const schedule = withRecomputation(problem, plain, extraCost);
    this.#plans.unshift({ signature, order: schedule.order });
    let numbers = 0;
    this.#plans = this.#plans.filter((plan, at) => {
      numbers += plan.signature.length;
      return at === 0 || (at < MAX_KEPT_PLANS && numbers <= MAX_KEPT_NUMBERS);
    });
    return schedule;
  }
}
