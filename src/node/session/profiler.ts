// What the API and the preloads load on demand.
export { assertNoLeaks } from '../measure/assert-no-leaks.js';
export { measurePeak } from '../measure/measure-peak.js';
export { planModel } from '../plan/plan-model.js';
export { joinRun, startRun } from './session.js';
