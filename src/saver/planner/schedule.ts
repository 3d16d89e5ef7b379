// The planner's view of a run: numbered tasks that read and make numbered buffers. It knows sizes and costs alone.

export interface Task {
  inputs: number[];
  outputs: number[];
  cost: number;
}

export interface Problem {
  /** In the program's order. */
  tasks: Task[];
  /** By buffer. One that no task makes is there from the start, and counts as 0 if the run cannot free it. */
  bytes: number[];
  /** By buffer: it must be there when the run ends. */
  isKept: boolean[];
}

export interface Schedule {
  /** Tasks by number. One may come more than once, and a read gets the latest buffer of that number. */
  order: number[];
  /** By step: the bytes that are alive as it ends, and the buffers to free after it. */
  bytesAt: number[];
  frees: number[][];
  peakBytes: number;
  cost: number;
}

const NONE: number[] = [];

/** Frees each buffer after its last reader, and leaves out a step whose outputs nothing reads. */
export function scheduleOf({ tasks, bytes, isKept }: Problem, proposed: readonly number[]): Schedule {
  const schedule: Schedule = { order: [], bytesAt: [], frees: [], peakBytes: 0, cost: 0 };
  const isAlive = isKept.slice();
  let alive = bytes.reduce((sum, size, buffer) => sum + (isKept[buffer] ? size : 0), 0);
  // Going backwards, a buffer comes alive at its last read, and goes at the step that makes it.
  for (let at = proposed.length - 1; at >= 0; at--) {
    const task = proposed[at] as number;
    const { inputs, outputs, cost } = tasks[task] as Task;
    if (!outputs.some((buffer) => isAlive[buffer])) continue;
    let frees = NONE;
    for (let use = 0; use < inputs.length + outputs.length; use++) {
      const buffer = (inputs[use] ?? outputs[use - inputs.length]) as number;
      if (isAlive[buffer]) continue;
      isAlive[buffer] = true;
      alive += bytes[buffer] as number;
      if (frees === NONE) frees = [buffer];
      else frees.push(buffer);
    }
    schedule.order.push(task);
    schedule.bytesAt.push(alive);
    schedule.frees.push(frees);
    schedule.peakBytes = Math.max(schedule.peakBytes, alive);
    schedule.cost += cost;
    for (const buffer of outputs) {
      isAlive[buffer] = false;
      alive -= bytes[buffer] as number;
    }
  }
  for (const list of [schedule.order, schedule.bytesAt, schedule.frees]) list.reverse();
  return schedule;
}
