import type { Saving } from '../../core/savings/evidence.js';
import { bytesOf } from '../../core/snapshot.js';
import { siteOf } from '../stacks/line-site.js';
import { type BufferUse, groupedBy, type High, highWithout } from './buffer-use.js';

/**
 * By line: those of the program's own live buffers that nothing has read since before the work in which the tensors
 * peaked, which began at `peak.at`. `hasFinished` says that nothing more can read them.
 */
export function unusedAmong(live: readonly BufferUse[], peak: High, hasFinished: boolean): Saving[] {
  // A replay buffer or a cache is in use as a whole, though few of its items are ever read again.
  const callsInUse = new Set(
    live.filter((use) => use.wasRead && use.usedAt >= peak.at).map(({ origin }) => origin.stack),
  );
  const isUnused = (use: BufferUse): boolean =>
    // Until the end, any but a step on the way to another tensor may be a loop's input, or a test set yet to be read.
    use.usedAt < peak.at &&
    (hasFinished || use.wasReplaced || (use.reads === 1 && use.wasConverted)) &&
    !callsInUse.has(use.origin.stack);
  return [...groupedBy(live.filter(isUnused), ({ origin }) => origin.stack.line)].map(([{ file, line }, uses]) => {
    const last = uses.reduce((a, b) => (b.usedAt > a.usedAt ? b : a));
    const earlierPeakBytes = uses.reduce((least, use) => Math.min(least, use.earlierPeakBytes), Infinity);
    return {
      kind: 'unused',
      bytes: bytesOf(uses),
      peakAfterBytes: Math.max(earlierPeakBytes, highWithout(uses, peak)),
      site: { file, line },
      tensors: uses.length,
      ...(uses.every(({ wasReplaced }) => wasReplaced) && { wasVariables: true }),
      lastRead: last.wasRead ? siteOf(last.usedBy) : null,
    };
  });
}
