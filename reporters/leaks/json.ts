import type { LeakReport } from '../../src/core/leaks/report.js';
import { renderJson } from '../text/json.js';
import { adviceFor, toSettle } from './advice.js';
import { fixOfDisposedUse } from './disposed-uses.js';

export function renderLeaksJson(report: LeakReport): string {
  const findings = report.findings.map((finding) => ({
    ...finding,
    ...adviceFor(finding),
    toSettle: toSettle(finding),
  }));
  const disposedUses = report.disposedUses.map((use) => ({ ...use, fix: fixOfDisposedUse(use) }));
  return renderJson({ ...report, findings, disposedUses });
}
