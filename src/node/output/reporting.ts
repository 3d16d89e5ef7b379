// What a profiled process loads when it makes its first tensor.
export { renderExitSummary } from '../../../reporters/summary/summary.js';
export { ReportFiles } from './report-files.js';
