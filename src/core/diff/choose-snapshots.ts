import { InputError } from '../input-error.js';
import { type Profile, selectSnapshot, snapshotLabelled } from '../profile.js';
import type { Snapshot } from '../snapshot.js';
import type { BeforeAfter } from './diff.js';

/** A profile, and what the user called it. */
export interface DiffInput {
  name: string;
  profile: Profile;
}

export interface Selection {
  from?: string;
  to?: string;
}

function select({ name, profile }: DiffInput, selector?: string): Snapshot {
  try {
    return selectSnapshot(profile, selector);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
  }
}

function endOf(input: DiffInput): Snapshot {
  const { profile } = input;
  return snapshotLabelled(profile, 'last') ?? profile.snapshots.at(-1) ?? select(input);
}

function withinOneRun(input: DiffInput, { from, to }: Selection): BeforeAfter<Snapshot> {
  const pair = { before: select(input, from ?? '1'), after: to === undefined ? endOf(input) : select(input, to) };
  if (input.profile.snapshots.length > 1 || from !== undefined || to !== undefined) return pair;
  throw new InputError(`${input.name} holds only one snapshot. Give a second path to compare it with`);
}

/** The pairs to compare by default: the peak and the last step of two of our runs, or else the closest that both have. */
function byDefault(before: DiffInput, after: DiffInput): BeforeAfter<Snapshot>[] {
  const inBoth = (label: string): BeforeAfter<Snapshot> | undefined => {
    const [a, b] = [snapshotLabelled(before.profile, label), snapshotLabelled(after.profile, label)];
    return a && b && { before: a, after: b };
  };
  const areOurs = [before, after].every(({ profile }) => profile.source !== 'pytorch_memlab');
  const pairs = areOurs ? [inBoth('peak'), inBoth('last') ?? inBoth('exit')].filter((pair) => pair !== undefined) : [];
  if (pairs.length > 0) return pairs;
  // A file with one snapshot, as `report` prints it, is compared with the other side's snapshot of the same label.
  const lone = [before, after].find(({ profile }) => profile.snapshots.length === 1 && areOurs)?.profile.snapshots[0];
  return [(lone && inBoth(lone.label)) ?? { before: select(before), after: select(after) }];
}

/** The pairs of snapshots to compare. `before` and `after` are the same object for two snapshots of one run. */
export function chooseSnapshots(before: DiffInput, after: DiffInput, selection: Selection): BeforeAfter<Snapshot>[] {
  const { from, to } = selection;
  if (before === after) return [withinOneRun(before, selection)];
  if (from === undefined && to === undefined) return byDefault(before, after);
  return [
    {
      before: from === undefined ? endOf(before) : select(before, from),
      after: to === undefined ? endOf(after) : select(after, to),
    },
  ];
}
