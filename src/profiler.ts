// What the API and the preloads load on demand.
export { assertNoLeaks, measurePeak } from './node/measure/scoped-tracker.js';
export { planModel } from './node/plan/plan-model.js';
export { joinRun, startRun } from './node/session/session.js';
