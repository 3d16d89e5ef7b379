import { cwdOf } from '../profile.js';
import { checkBudget, type MaxGrowth } from './budget.js';
import { changedRows } from './changed-rows.js';
import { chooseSnapshots, type DiffInput, type Selection } from './choose-snapshots.js';
import type { Diff } from './diff.js';
import { figuresOf } from './figures.js';

export interface DiffOptions extends Selection {
  maxGrowth?: MaxGrowth;
}

/** What changed from one profile to another. For two snapshots of one run, pass the same input twice. */
export function diffProfiles(before: DiffInput, after: DiffInput, options: DiffOptions = {}): Diff {
  const folders = { before: cwdOf(before.profile), after: cwdOf(after.profile) };
  const comparisons = chooseSnapshots(before, after, options).map((snapshots) => {
    const rows = changedRows(snapshots, folders);
    const figures = figuresOf(snapshots, rows);
    const budget = options.maxGrowth ? checkBudget(figures.tensorBytes, options.maxGrowth) : null;
    return { from: snapshots.before.label, to: snapshots.after.label, ...figures, rows, budget };
  });
  const warnings = [before, after].flatMap(({ name, profile }) => profile.warnings.map((text) => `${name}: ${text}`));
  return { inputs: { before: before.name, after: after.name }, comparisons, warnings: [...new Set(warnings)] };
}
