import type { BudgetCheck } from '../../src/core/peak-budget.js';
import { formatBytes } from '../../src/core/units.js';

const SUBJECTS = { tensors: ['the tensors', '--max-peak'], rss: ["the process's RSS", '--max-rss'] };

export function describeBudget({ of, bytes, limitBytes, basis, isOver }: BudgetCheck): string {
  const [subject, flag] = SUBJECTS[of];
  const size = formatBytes(bytes);
  const peak = {
    measured: `peaked at ${size}`,
    'at-least': `reached at least ${size}`,
    untrimmed: `would have reached about ${size}, had the profiler not handed back what malloc kept`,
  }[basis];
  const margin = isOver ? `${formatBytes(bytes - limitBytes)} over` : 'within';
  return `${subject} ${peak}: ${margin} ${flag} ${formatBytes(limitBytes)}`;
}
