import type { LeakReport } from '../../src/core/leaks/report.js';
import { renderJson } from '../text/json.js';
import { adviceFor, toSettle } from './advice.js';

export function renderLeaksJson(report: LeakReport): string {
  const findings = report.findings.map((finding) => ({
    ...finding,
    ...adviceFor(finding),
    toSettle: toSettle(finding),
  }));
  return renderJson({ ...report, findings });
}
