import { AssertionError } from 'node:assert';
import { renderFinding, type Surroundings } from '../../../reporters/leaks/text.js';
import { LeakAnalysis } from '../../core/leaks/analysis.js';
import type { LeakFinding } from '../../core/leaks/report.js';
import { addCount, type KindCounts, LiveSet } from '../../core/live-set.js';
import type { CaptureRecord } from '../../core/records.js';
import { formatCount } from '../../core/units.js';
import { isTensor, type Tensor } from '../../tfjs/types.js';
import type { Survivor, Tracker } from '../../tracker/tracker.js';
import { readExcerpt } from '../input/source-files.js';
import { afterWork, startScopedTracker } from './scoped-tracker.js';

const EVIDENCE = {
  repeated: 'The function returned without disposing them, on each of two calls.',
  once: 'The function returned without disposing them. A second call, to rule out warm-up, threw an error.',
};

/** The tensors in a value, however deep. Getters are left unread. */
function* tensorsIn(root: unknown): Generator<Tensor> {
  const seen = new Set<unknown>([root]);
  for (const value of seen) {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) continue;
    if (isTensor(value)) yield value;
    else if (value instanceof Map || value instanceof Set) for (const item of value.values()) seen.add(item);
    else for (const field of Object.values(Object.getOwnPropertyDescriptors(value))) seen.add(field.value);
  }
}

/** Sorts what was born after `clock`, and is still alive, by whether it is in `result`. */
function survivorsOf(tracker: Tracker, clock: number, result: unknown): { returned: Tensor[]; left: Survivor[] } {
  const alive = new Map(tracker.survivorsSince(clock).map((survivor) => [survivor.id, survivor]));
  const returned = alive.size === 0 ? [] : [...tensorsIn(result)].filter(({ id }) => alive.delete(id));
  return { returned, left: [...alive.values()] };
}

function failure(findings: LeakFinding[], evidence: string): AssertionError {
  const around: Surroundings = { cwd: process.cwd(), excerptOf: (site) => readExcerpt(site, Infinity) };
  const tensors = findings.reduce((count, finding) => count + finding.tensors, 0);
  const sections = findings.map((finding) => renderFinding(finding, around, evidence));
  const message = [`The function leaks ${formatCount(tensors, 'tensor')} a call.\n`, ...sections].join('\n');
  return Object.assign(new AssertionError({ message, operator: 'assertNoLeaks' }), { findings });
}

/** Its failure is an AssertionError, which also has the `findings` of `leaks --format json`. */
export function assertNoLeaks<Value>(work: () => Value | PromiseLike<Value>): Value | Promise<Value> {
  const live = new LiveSet();
  const analysis = new LeakAnalysis();
  const { tracker, stop } = startScopedTracker('assertNoLeaks', true, (record: CaptureRecord) => {
    if (record.type === 'stack' || record.type === 'kind' || record.type === 'forget') live.define(record);
    analysis.observe(record, live);
  });
  const abandon = (): void => tracker.abort();

  const explain = (survivors: Survivor[]): LeakFinding[] => {
    tracker.explain();
    if (tracker.hasEnded) return [];
    const leaked: KindCounts = new Map();
    for (const survivor of survivors) for (const [kind] of live.resolve([survivor.kind, 1])) addCount(leaked, kind, 1);
    return analysis.explain(leaked);
  };

  const check = (firstResult: Value): Value | Promise<Value> => {
    const first = survivorsOf(tracker, 0, firstResult);
    if (first.left.length === 0) {
      stop();
      return firstResult;
    }
    // A first call may build an optimizer's slots or fill a cache. Only a leak does so again.
    const { clock } = tracker.totals();
    const tensorsBefore = tracker.engine.state.numTensors;
    const judge = (result: Value): Value => {
      const { returned, left } = survivorsOf(tracker, clock, result);
      const grew = tracker.engine.state.numTensors - returned.length > tensorsBefore;
      const findings = grew ? explain(left) : [];
      stop();
      // A function that disposed what it last returned owns its results, and only the later one is still of use.
      const ownsResults = first.returned.some((tensor) => tensor.isDisposedInternal);
      // Otherwise the caller never sees the second result, so nobody else could dispose it.
      const inFirst = new Set(tensorsIn(firstResult));
      for (const tensor of returned) if (!ownsResults && !inFirst.has(tensor)) tensor.dispose();
      if (findings.length > 0) throw failure(findings, EVIDENCE.repeated);
      return ownsResults ? result : firstResult;
    };
    const fallBack = (): void => {
      const findings = explain(first.left.filter(({ died }) => died === 0));
      stop();
      if (findings.length > 0) throw failure(findings, EVIDENCE.once);
    };
    return afterWork(work, judge, fallBack);
  };
  return afterWork(work, check, abandon) as Value | Promise<Value>;
}
