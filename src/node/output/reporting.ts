// What a profiled process loads when it makes its first tensor.
export { renderExitSummary } from '../../../reporters/summary/summary.js';
export { reportSinks } from './report-sinks.js';
