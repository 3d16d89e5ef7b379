// What `watch` says on the terminal while it runs.
import { paceOf } from '../../src/core/leaks/pace.js';
import { runningVerdict } from '../../src/core/watch/running-verdict.js';
import { mayBeRunning, processName, type WatchedProcess, type WatchedRun } from '../../src/core/watch/watched-run.js';
import { adviceFor } from './advice.js';
import { describeAmount, describePace, describePlace } from './wording.js';

function leakNews(process: WatchedProcess, isAlone: boolean): [key: string, sentence: string][] {
  const { leaks: report, recording } = process.profile;
  const { leaks, growing } = runningVerdict(report, mayBeRunning(process));
  // Tensors that are still being read are a cache at work, which is no news.
  const unread = mayBeRunning(process) ? growing.filter(({ doubt }) => doubt === 'cut-short') : [];
  return [...leaks, ...unread].map((finding) => {
    const { verdict, site, origin } = finding;
    const place = `${describePlace(finding, recording.run.cwd)}${isAlone ? '' : `, in ${processName(process)}`}`;
    const pace = mayBeRunning(process) ? paceOf(finding, recording) : null;
    const figures = `${describeAmount(finding)}${pace ? `, ${describePace(pace)}` : ''}`;
    const sentence =
      verdict === 'leak'
        ? `leak at ${place}: ${adviceFor(finding).title} (${figures})`
        : `growing at ${place}, as a cache may while it fills (${figures})`;
    return [JSON.stringify([process.id, verdict, site?.file, site?.line, origin]), sentence];
  });
}

/** Sentences, each under a key that stays the same while its figures move, so that it can be said once. */
export function newsOf({ processes, notices }: WatchedRun): Map<string, string> {
  return new Map([
    ...notices.map((notice): [string, string] => [notice, notice]),
    ...processes.flatMap((process) => leakNews(process, processes.length === 1)),
  ]);
}
