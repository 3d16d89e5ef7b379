import type { LeakFinding, LeakReport } from '../leaks/report.js';

export interface RunningVerdict {
  leaks: LeakFinding[];
  /** Not accused: a cache that is still filling grows in just this way. */
  growing: LeakFinding[];
}

/** What is worth saying of a program that has not ended. A suspect that has stopped growing is not. */
export function runningVerdict(report: LeakReport | null): RunningVerdict {
  const findings = report?.findings ?? [];
  return {
    leaks: findings.filter(({ verdict }) => verdict === 'leak'),
    growing: findings.filter(({ verdict, growth }) => verdict === 'suspect' && growth !== null),
  };
}
