// A profiled program loads this only at its end, since `table` would hold megabytes of its heap all through the run.
import { printable } from '../../src/core/printable.js';
import type { Profile } from '../../src/core/profile.js';
import { shortPath } from '../../src/core/source-lines.js';
import type { Width } from '../text/fit.js';
import { terminalTable } from '../text/table.js';
import { renderSummary } from './summary.js';

/** For standard error, when the run ends. */
export function renderExitSummary(profile: Profile, reportPath: string, width: Width): string {
  const warnings = profile.warnings.map((warning) => `Warning: ${printable(warning)}\n`).join('');
  const report = printable(shortPath(reportPath, profile.recording?.run.cwd));
  return `\n${renderSummary(profile, terminalTable(width))}${warnings}Report: ${report}\n`;
}
