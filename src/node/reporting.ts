// What a profiled process loads when it first writes a report.
export { renderExitSummary } from '../../reporters/summary.js';
export { ReportFiles } from './report-files.js';
