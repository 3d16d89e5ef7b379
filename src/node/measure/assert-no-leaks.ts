import { AssertionError } from 'node:assert';
import { renderFinding, type Surroundings } from '../../../reporters/leaks/text.js';
import { LeakAnalysis } from '../../core/leaks/analysis.js';
import type { LeakFinding } from '../../core/leaks/report.js';
import { addCount, type KindCounts, LiveSet } from '../../core/live-set.js';
import type { CaptureRecord } from '../../core/records.js';
import { formatCount } from '../../core/units.js';
import { isTensor, type Tensor } from '../../tfjs/types.js';
import type { Entry } from '../../tracker/ledger/entries.js';
import type { Tracker } from '../../tracker/tracker.js';
import { readExcerpt } from '../input/source-files.js';
import { afterWork, startSideTracker } from './scoped-tracker.js';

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

/** What was born after `clock` and is still alive, other than in `result`. */
function leftBehind({ ledger, births, origins }: Tracker, clock: number, result: unknown): Entry[] {
  const alive = [...ledger.bornAfter(clock)].filter((entry) => entry.origin !== origins.unknown && !entry.partOf);
  if (alive.length === 0) return alive;
  const returned = new Set([...tensorsIn(result)].map((tensor) => births.entryOf(tensor)));
  return alive.filter((entry) => !returned.has(entry));
}

/** The live tensors in `result` that were born after `clock`. */
function madeFor({ births, origins }: Tracker, clock: number, result: unknown): Tensor[] {
  return [...tensorsIn(result)].filter(({ id }) => {
    const entry = births.find(id);
    return entry && entry.born > clock && entry.origin !== origins.unknown;
  });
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
  const { tracker, stop } = startSideTracker('assertNoLeaks', true, (record: CaptureRecord) => {
    if (record.type === 'stack' || record.type === 'kind' || record.type === 'forget') live.define(record);
    analysis.observe(record, live);
  });
  const abandon = (): void => tracker.patches.undo();

  const explain = (entries: Entry[]): LeakFinding[] => {
    tracker.recorder.snapshot('leaked');
    tracker.leaks.writeAll();
    const leaked: KindCounts = new Map();
    for (const entry of entries) for (const [kind] of live.resolve([entry.kind, 1])) addCount(leaked, kind, 1);
    return analysis.explain(leaked);
  };

  /** A first call may build an optimizer's slots or fill a cache. Only a leak does so again. */
  const confirm = (firstResult: Value, firstLeft: Entry[]): Value | Promise<Value> => {
    const { clock } = tracker.ledger;
    const tensorsBefore = tracker.engine.state.numTensors;
    const firstMade = madeFor(tracker, 0, firstResult);
    const judge = (result: Value): Value => {
      const left = leftBehind(tracker, clock, result);
      const returned = leftBehind(tracker, clock, null).length - left.length;
      const grew = tracker.engine.state.numTensors - returned > tensorsBefore;
      const findings = (grew && tracker.patches.guard(() => explain(left))) || [];
      // A function that disposed what it last returned owns its results, and only the later one is still of use.
      const ownsResults = firstMade.some((tensor) => tensor.isDisposedInternal);
      const inFirst = new Set(tensorsIn(firstResult));
      const spare = ownsResults ? [] : madeFor(tracker, clock, result).filter((tensor) => !inFirst.has(tensor));
      stop();
      // The caller never sees the second result, so nobody else could dispose it.
      for (const tensor of spare) tensor.dispose();
      if (findings.length > 0) throw failure(findings, EVIDENCE.repeated);
      return ownsResults ? result : firstResult;
    };
    const fallBack = (): void => {
      const findings = tracker.patches.guard(() => explain(firstLeft.filter(({ died }) => died === 0))) ?? [];
      stop();
      if (findings.length > 0) throw failure(findings, EVIDENCE.once);
    };
    return afterWork(work, judge, fallBack);
  };

  const check = (result: Value): Value | Promise<Value> => {
    const left = leftBehind(tracker, 0, result);
    if (left.length > 0) return confirm(result, left);
    stop();
    return result;
  };
  return afterWork(work, check, abandon) as Value | Promise<Value>;
}
