// What the API and the preloads load on demand.
export { assertNoLeaks } from './assert-no-leaks.js';
export { measurePeak } from './measure-peak.js';
export { planModel } from './plan/plan-model.js';
export { joinRun, startRun } from './session.js';
