export { markStep, measurePeak, nameTensor, type StartOptions, snapshot, start, stop } from './api.js';
export type { RunResult } from './node/active-session.js';
export type { PeakMeasurement } from './node/measure-peak.js';
