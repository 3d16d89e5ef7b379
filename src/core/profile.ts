import { InputError } from './input-error.js';
import type { LeakReport } from './leaks/report.js';
import type { LiveSet } from './live-set.js';
import type { OutOfMemory } from './oom/post-mortem.js';
import type { DeviceInfo, Reading } from './reading.js';
import type { Anatomy, CaptureRecord, LineTotals, RunEnd, RunInfo, SaverTotals } from './records.js';
import type { Saving } from './savings/evidence.js';
import type { Snapshot } from './snapshot.js';
import type { TimelinePoint } from './timeline.js';

/** What only a capture holds. */
export interface Recording {
  run: RunInfo;
  /** Null while the program runs, and after it was killed. */
  end: RunEnd | null;
  devices: DeviceInfo[];
  timeline: TimelinePoint[];
  /** The capture has every step up to this one, and only some after it. Null where it has them all. */
  thinnedAfter: number | null;
  anatomy: Anatomy | null;
  /** Null for a run without the memory saver. */
  saver: SaverTotals | null;
  lines: LineTotals[];
  /** Each gauge at its highest and at its latest, over every reading of the run. */
  highest: Reading;
  latest: Reading;
}

/** All that the reporters see, whichever kind of file it came from. */
export interface Profile {
  source: 'capture' | 'memprofile.txt' | 'pytorch_memlab';
  steps: number;
  /** In the order of memprofile.txt. */
  snapshots: Snapshot[];
  /** Snapshots that a reader rebuilt because they were asked for, such as `step:7`. */
  requested: Snapshot[];
  warnings: string[];
  outOfMemory: OutOfMemory | null;
  /** Null where the source cannot say. */
  leaks: LeakReport | null;
  recording: Recording | null;
  /** The ways to lower the peak, largest first. Only a capture has them. */
  savings?: Saving[];
  /** The run's working folder, where a memprofile.txt names it. A capture has it in `recording`. */
  cwd?: string;
}

export function cwdOf(profile: Profile): string | undefined {
  return profile.recording?.run.cwd ?? profile.cwd;
}

/** A capture's profile before the verdicts that are drawn from it. */
export type MeasuredProfile = Omit<Profile, 'leaks' | 'outOfMemory' | 'recording'> & { recording: Recording };

/** Draws a verdict from a capture. It sees each record after the live set has taken it in. */
export interface Analysis {
  observe(record: CaptureRecord, live: LiveSet): void;
}

export function snapshotLabelled(profile: Pick<Profile, 'snapshots'>, label: string): Snapshot | undefined {
  return profile.snapshots.find((snapshot) => snapshot.label === label);
}

/** Finds the snapshot that a user names: by label, as `step:N`, or by its position from 1. */
export function selectSnapshot(profile: Profile, selector?: string): Snapshot {
  const { snapshots, requested, source, steps } = profile;
  const byDefault = selector === undefined ? snapshotLabelled(profile, 'peak') : undefined;
  const isForeign = source === 'pytorch_memlab';
  const found =
    selector === undefined
      ? ((isForeign ? undefined : byDefault) ?? snapshots.at(-1))
      : ([...snapshots, ...requested].find(({ label }) => label === selector) ??
        (/^\d+$/.test(selector) ? snapshots[Number(selector) - 1] : undefined) ??
        (selector === `step:${steps}` ? snapshotLabelled(profile, 'last') : undefined) ??
        (selector === 'last' && (isForeign || steps === 0) ? snapshots.at(-1) : undefined));
  if (found) return found;

  const choices = snapshots.map(({ label }) => label);
  if (choices.length === 0) throw new InputError('the run ended before its first snapshot was recorded');
  const whole = profile.recording?.thinnedAfter ?? steps;
  if (source === 'capture' && whole > 0) choices.push(whole === 1 ? 'step:1' : `step:1 to step:${whole}`);
  if (whole < steps) choices.push('and only the highest of the later steps, since the capture is thinned');
  const needsCapture = source === 'memprofile.txt' && selector?.startsWith('step:');
  const hint = needsCapture ? '. Other steps are in the capture, which lies beside memprofile.txt' : '';
  throw new InputError(`there is no snapshot "${selector}". There are: ${choices.join(', ')}${hint}`);
}
