// The uses of tensors after their disposal, by their three lines.
import type { Site, Stack } from '../source-lines.js';
import type { DisposedUseFacts } from './evidence.js';
import type { DisposedUse, LeakCause, LeakFinding } from './report.js';
import { calledOf, originOf, siteOf } from './stacks.js';

/** The causes that amount to a clean-up which did not run. */
const SKIPPED_CLEAN_UPS: readonly LeakCause[] = [
  'thrown-error',
  'dropped-result',
  'chain-intermediates',
  'async-code',
  'open-scope',
];

export function disposedUseOf(facts: DisposedUseFacts, stackOf: (id: number | null) => Stack): DisposedUse {
  const lineOf = (id: number | null): Site | null => siteOf(stackOf(id)) ?? originOf(stackOf(id));
  const made = lineOf(facts.made);
  return {
    made: made && facts.isMadeInferred ? { ...made, inferred: true } : made,
    disposed: lineOf(facts.disposed),
    used: lineOf(facts.used),
    count: facts.count,
    by: facts.by,
    inside: calledOf(stackOf(facts.disposed)),
    what: facts.what,
  };
}

/** Sums those that have the same lines. One whose disposal was not seen joins the others of its line, the most frequent first. */
export function mergeDisposedUses(uses: readonly DisposedUse[]): DisposedUse[] {
  const isSame = (a: Site | null, b: Site | null): boolean => a?.file === b?.file && a?.line === b?.line;
  const merged: DisposedUse[] = [];
  for (const use of uses.toSorted((a, b) => Number(!a.by) - Number(!b.by) || b.count - a.count)) {
    const like = merged.find(
      ({ made, disposed, used }) =>
        isSame(used, use.used) && (!use.by || (isSame(made, use.made) && isSame(disposed, use.disposed))),
    );
    if (!like) merged.push({ ...use });
    else like.count += use.count;
    if (like && use.made && !use.made.inferred) like.made = use.made;
  }
  return merged.sort((a, b) => b.count - a.count);
}

/** Each use throws, so it may be all that keeps a clean-up from running. A leak on more passes than that has its own cause. */
export function blameDisposedUses(findings: readonly LeakFinding[], uses: readonly DisposedUse[]): void {
  const errors = uses.reduce((sum, { count }) => sum + count, 0);
  for (const finding of findings) {
    if (!SKIPPED_CLEAN_UPS.includes(finding.cause) || errors === 0 || finding.evidence.occasions > errors + 1) continue;
    finding.cause = 'disposed-use';
    finding.otherCauses = [];
  }
}
