// What a profiled process loads when it makes its first tensor.
export { reportSinks } from './report-sinks.js';
