// A finding's growth by the clock, for a program that is still running.
import type { KindCounts } from '../live-set.js';
import type { Recording } from '../profile.js';
import { siteOf } from '../rows.js';
import type { TimelinePoint } from '../timeline.js';
import type { LeakFinding, LeakGrowth } from './report.js';

export interface Pace {
  bytesPerSecond: number;
  /** Until the limit is reached. Null where no limit is known. */
  secondsLeft: number | null;
}

function bytesAtLine(changes: KindCounts, { site }: LeakFinding): number {
  let bytes = 0;
  for (const [kind, change] of changes) {
    const own = siteOf(kind);
    if (own?.file === site?.file && own?.line === site?.line) bytes += change * kind.bytes;
  }
  return bytes;
}

/** Over the time in which the later half of its bytes came, so that a quiet start does not dilute it. */
function bytesPerSecondOf(finding: LeakFinding, growth: LeakGrowth, timeline: TimelinePoint[]): number {
  const isCounted = finding.kind === 'tensor';
  // Memory outside tensors is not in the timeline, so its growth is known only by the step.
  if (!isCounted && growth.per !== 'step') return 0;
  const endMs = timeline.at(-1)?.timeMs ?? 0;
  let bytes = 0;
  let ms = 0;
  for (let at = timeline.length - 1; at > 0 && (bytes < finding.bytes / 2 || ms === 0); at--) {
    const [before, point] = [timeline[at - 1], timeline[at]];
    if (!before || !point) break;
    bytes += isCounted ? bytesAtLine(point.changes, finding) : growth.bytes * (point.step - before.step);
    ms = endMs - before.timeMs;
  }
  return ms === 0 ? 0 : (1000 * bytes) / ms;
}

/** Null where the finding has stopped growing, or its growth cannot be set against the clock. */
export function paceOf(finding: LeakFinding, { timeline }: Recording): Pace | null {
  const { growth } = finding;
  if (!growth || growth.bytes <= 0) return null;
  const bytesPerSecond = bytesPerSecondOf(finding, growth, timeline);
  if (bytesPerSecond <= 0) return null;
  return { bytesPerSecond, secondsLeft: growth.left === null ? null : (growth.left * growth.bytes) / bytesPerSecond };
}
