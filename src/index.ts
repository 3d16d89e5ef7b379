export {
  assertNoLeaks,
  markStep,
  measurePeak,
  nameTensor,
  plan,
  type StartOptions,
  snapshot,
  start,
  stop,
} from './api.js';
export type { AssertNoLeaksOptions } from './core/api-arguments.js';
export type { Plan, PlanPoint } from './core/plan/plan.js';
export type { PeakMeasurement } from './measure/measure-peak.js';
export type { RunResult } from './node/active-session.js';
export type { Example, PlanModel, PlanOptions } from './node/plan/plan-model.js';
export { saveMemory } from './node/save-memory.js';
export type { MemorySaver, SaveMemoryOptions } from './saver/save-memory.js';
