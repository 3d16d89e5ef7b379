import { allocationRead } from '../gap.js';
import { cwdOf, snapshotLabelled } from '../profile.js';
import type { Snapshot } from '../snapshot.js';
import { checkBudget, type MaxGrowth } from './budget.js';
import { changedRows } from './changed-rows.js';
import { chooseSnapshots, type DiffInput, type Selection } from './choose-snapshots.js';
import type { BeforeAfter, Diff } from './diff.js';
import { evenedOut } from './even-out.js';
import { figuresOf } from './figures.js';

export interface DiffOptions extends Selection {
  maxGrowth?: MaxGrowth;
}

/** A run that died early holds less, and would otherwise pass a budget without a word. */
function warningsOf({ name, profile }: DiffInput, other: DiffInput): string[] {
  const hasNoSteps = profile.steps === 0 && snapshotLabelled(profile, 'exit') && other.profile.steps > 0;
  const mismatch = hasNoSteps ? [`No step was recorded, though ${other.name} has ${other.profile.steps}.`] : [];
  return [...profile.warnings, ...mismatch].map((text) => `${name}: ${text}`);
}

function meterWarnings(snapshots: BeforeAfter<Snapshot>): string[] {
  const [before, after] = [snapshots.before, snapshots.after].map(({ devices }) =>
    [...new Set(devices.flatMap((device) => allocationRead(device).from ?? []))].join(' and '),
  );
  if (!before || !after || before === after) return [];
  return [
    `Allocated memory was read from ${before} before and from ${after} after, so the gaps measure different things.`,
  ];
}

/** What changed from one profile to another. For two snapshots of one run, pass the same input twice. */
export function diffProfiles(before: DiffInput, after: DiffInput, options: DiffOptions = {}): Diff {
  const folders = { before: cwdOf(before.profile), after: cwdOf(after.profile) };
  const pairs = chooseSnapshots(before, after, options).map(evenedOut);
  const comparisons = pairs.map((snapshots) => {
    const rows = changedRows(snapshots, folders);
    const figures = figuresOf(snapshots, rows);
    const budget = options.maxGrowth ? checkBudget(figures.tensorBytes, options.maxGrowth) : null;
    return { from: snapshots.before.label, to: snapshots.after.label, ...figures, rows, budget };
  });
  const warnings = [...warningsOf(before, after), ...warningsOf(after, before), ...pairs.flatMap(meterWarnings)];
  return { inputs: { before: before.name, after: after.name }, comparisons, warnings: [...new Set(warnings)] };
}
