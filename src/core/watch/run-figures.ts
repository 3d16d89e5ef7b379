// A run's figures over all of its processes, as /metrics gives them. However large the run, they are few.
import { type CategoryBytes, noBytes, totalOf } from '../categories.js';
import { paceOf } from '../leaks/pace.js';
import type { LeakFinding } from '../leaks/report.js';
import type { Recording } from '../profile.js';
import { gaugeOf } from '../reading.js';
import { runningVerdict } from './running-verdict.js';
import { mayBeRunning, type WatchedProcess } from './watched-run.js';

export interface LineBytes {
  /** Both are empty for memory that has no line. */
  file: string;
  line: string;
  bytes: number;
}

export interface RunFigures {
  tensorBytes: Map<string, CategoryBytes>;
  /** Only the devices where it was read. */
  allocatedBytes: Map<string, number>;
  /** Of the fullest process. Null before the first tensor. */
  peakTensorBytes: number | null;
  steps: number;
  leaked: LineBytes[];
  growing: LineBytes[];
  /** Until the first limit is reached. Null where nothing grows towards a known one. */
  secondsLeft: number | null;
}

/** A process that has recorded nothing for this long is not growing, whatever its last rate was. */
const IDLE_AFTER_MS = 5 * 60_000;
const MAX_LINES = 20;
const MAX_DEVICES = 16;
/** The label of the sum of all that lies past those bounds. */
const OTHERS = '(others)';

export function peakTensorBytesOf({ timeline }: Recording): number {
  return timeline.reduce((most, { peak }) => Math.max(most, totalOf(peak)), 0);
}

function byLine(findings: LeakFinding[]): LineBytes[] {
  const sums = new Map<string, LineBytes>();
  for (const { site, origin, bytes } of findings) {
    const { file = '', line = '' } = site ?? origin ?? {};
    const key = `${line}:${file}`;
    sums.set(key, { file, line: String(line), bytes: bytes + (sums.get(key)?.bytes ?? 0) });
  }
  const lines = [...sums.values()].sort((a, b) => b.bytes - a.bytes);
  const rest = lines.splice(MAX_LINES);
  const bytes = rest.reduce((sum, line) => sum + line.bytes, 0);
  return rest.length === 0 ? lines : [...lines, { file: OTHERS, line: '', bytes }];
}

function byDevice(recordings: Recording[]): Pick<RunFigures, 'tensorBytes' | 'allocatedBytes'> {
  const tensorBytes = new Map<string, CategoryBytes>();
  const labelOf = (device: string): string =>
    tensorBytes.has(device) || tensorBytes.size < MAX_DEVICES ? device : OTHERS;
  const tensorsOn = (device: string): CategoryBytes => {
    const bytes = tensorBytes.get(labelOf(device)) ?? noBytes();
    tensorBytes.set(labelOf(device), bytes);
    return bytes;
  };
  const readings = new Map<string, { device: string; bytes: number }>();
  for (const [at, { run, devices, latest, timeline }] of recordings.entries()) {
    for (const { device } of devices) {
      tensorsOn(device);
      const bytes = gaugeOf(latest, device, 'allocated');
      // The workers of one process all read the same allocator. In a browser, each has a backend of its own.
      const key = `${run.page ? `page ${at}` : run.pid} ${device}`;
      if (bytes !== null && bytes >= (readings.get(key)?.bytes ?? -Infinity)) readings.set(key, { device, bytes });
    }
    for (const { changes } of timeline) {
      for (const [{ device, category, bytes }, change] of changes) tensorsOn(device)[category] += bytes * change;
    }
  }
  const allocatedBytes = new Map<string, number>();
  for (const { device, bytes } of readings.values()) {
    allocatedBytes.set(labelOf(device), bytes + (allocatedBytes.get(labelOf(device)) ?? 0));
  }
  return { tensorBytes, allocatedBytes };
}

/** What is held is summed over the processes that may still hold it. Once none is left, their last figures stand. */
export function runFigures(processes: readonly WatchedProcess[], nowMs: number): RunFigures {
  const running = processes.filter(mayBeRunning);
  const holders = (running.length > 0 ? running : processes).map(({ profile }) => profile);
  const verdicts = holders.map(({ leaks }) => runningVerdict(leaks, running.length > 0));
  const peaks = processes.map(({ profile }) => peakTensorBytesOf(profile.recording));
  const busy = running.filter(({ writtenAtMs }) => nowMs - writtenAtMs < IDLE_AFTER_MS);
  const timesLeft = busy.flatMap(({ profile: { leaks, recording } }) =>
    (leaks?.findings ?? []).flatMap((finding) => paceOf(finding, recording)?.secondsLeft ?? []),
  );
  return {
    ...byDevice(holders.map(({ recording }) => recording)),
    peakTensorBytes: peaks.length === 0 ? null : Math.max(...peaks),
    steps: processes.reduce((sum, { profile }) => sum + profile.steps, 0),
    leaked: byLine(verdicts.flatMap(({ leaks }) => leaks)),
    growing: byLine(verdicts.flatMap(({ growing }) => growing)),
    secondsLeft: timesLeft.length === 0 ? null : Math.min(...timesLeft),
  };
}
