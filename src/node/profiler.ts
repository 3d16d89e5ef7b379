// What the API and the preloads load on demand.
export { measurePeak } from './measure-peak.js';
export { joinRun, startRun } from './session.js';
