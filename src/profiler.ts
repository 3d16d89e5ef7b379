// What the API and the preloads load on demand.
export { assertNoLeaks } from './node/measure/assert-no-leaks.js';
export { measurePeak } from './node/measure/measure-peak.js';
export { planModel } from './node/plan/plan-model.js';
export { joinRun, startRun } from './node/session/session.js';
