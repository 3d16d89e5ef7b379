import type { LeakFinding, LeakReport } from '../leaks/report.js';

export interface RunningVerdict {
  leaks: LeakFinding[];
  /** Not accused: a cache that is still filling grows in just this way. */
  growing: LeakFinding[];
}

/** Only a full collection shows that a model is lost. Until one comes, more than this many are taken for no cache. */
const MOST_CACHED_MODELS = 100;

/** A server may keep a model for each of its users, though at the end of a run nobody would. */
function whileRunning(finding: LeakFinding): LeakFinding {
  const { lost, checked, occasions } = finding.evidence;
  const mayBeCached = finding.cause === 'model' && lost === 0 && (checked > 0 || occasions <= MOST_CACHED_MODELS);
  return mayBeCached && finding.verdict === 'leak' ? { ...finding, verdict: 'suspect', doubt: 'cut-short' } : finding;
}

/** What is worth saying of a program that is watched. A suspect that has stopped growing is not. */
export function runningVerdict(report: LeakReport | null, isRunning = true): RunningVerdict {
  const findings = (report?.findings ?? []).map((finding) => (isRunning ? whileRunning(finding) : finding));
  return {
    leaks: findings.filter(({ verdict }) => verdict === 'leak'),
    growing: findings.filter(({ verdict, growth }) => verdict === 'suspect' && growth !== null),
  };
}
