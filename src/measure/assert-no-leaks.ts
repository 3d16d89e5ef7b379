import { renderFinding } from '../../reporters/leaks/text.js';
import { LeakAnalysis } from '../core/leaks/analysis.js';
import type { LeakFinding } from '../core/leaks/report.js';
import { addCount, type KindCounts, LiveSet } from '../core/live-set.js';
import type { CaptureRecord } from '../core/records.js';
import { formatCount } from '../core/units.js';
import { isTensor, type Tensor } from '../tfjs/types.js';
import type { Survivor, Tracker } from '../tracker/tracker.js';
import { afterWork, isPromiseLike, type Platform, startScopedTrackerOn } from './scoped-tracker.js';

const EVIDENCE = {
  repeated: (runs: number): string =>
    `The function returned without disposing them, ${runs === 1 ? 'on each of two calls' : `and had left others in the ${runs} calls before`}.`,
  unread: (runs: number): string =>
    `The function returned without disposing them, and ${runs} more calls did not read them.`,
  once: (runs: number): string =>
    `The function returned without disposing them. A ${runs === 1 ? 'second' : 'further'} call, to rule out warm-up, threw an error.`,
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

/** Gives the set of the ids of the tensors that are read from now on. Downloads name only the data. */
function watchReads(tracker: Tracker): Set<number> {
  const read = new Set<number>();
  const ids = new WeakMap<object, number>();
  tracker.listen({
    born: ({ id }, tensor) => void (tensor && ids.set(tensor.dataId, id)),
    read: ({ id }) => void read.add(id),
    downloaded: (dataId) => void read.add(ids.get(dataId) ?? -1),
  });
  return read;
}

/** Calls `work` so many times, one after another, and gives the results. It is async only if `work` is. */
function repeat<Value>(
  work: () => Value | PromiseLike<Value>,
  runs: number,
  afterEach: (result: Value) => void,
): Value[] | Promise<Value[]> {
  const results: Value[] = [];
  const add = (result: Value): void => {
    results.push(result);
    afterEach(result);
  };
  const finish = async (pending: PromiseLike<Value>): Promise<Value[]> => {
    add(await pending);
    while (results.length < runs) add(await work());
    return results;
  };
  while (results.length < runs) {
    const result = work();
    if (isPromiseLike(result)) return finish(result);
    add(result);
  }
  return results;
}

function failure(platform: Platform, findings: LeakFinding[], evidence: string, runs: number): Error {
  const around = platform.surroundings();
  const tensors = findings.reduce((count, finding) => count + finding.tensors, 0);
  const sections = findings.map((finding) => renderFinding(finding, around, evidence));
  const heading = `The function leaks ${formatCount(tensors, 'tensor')} ${runs === 1 ? 'a call' : `in ${runs} calls`}.\n`;
  const message = [heading, ...sections].join('\n');
  return Object.assign(platform.assertionError(message), { findings });
}

/** Its failure is an AssertionError, which also has the `findings` of `leaks --format json`. */
export function assertNoLeaksOn<Value>(
  platform: Platform,
  work: () => Value | PromiseLike<Value>,
  runs: number,
): Value | Promise<Value> {
  const live = new LiveSet();
  const analysis = new LeakAnalysis();
  const { tracker, stop } = startScopedTrackerOn(platform, 'assertNoLeaks', true, (record: CaptureRecord) => {
    if (record.type === 'stack' || record.type === 'kind' || record.type === 'forget') live.define(record);
    analysis.observe(record, live);
  });
  const read = watchReads(tracker);
  /** How the first call ended: the ledger's clock, and the new tensors that it returned. */
  let warmUp: { clock: number; returned: Tensor[] } | undefined;
  const series = (): Value[] | Promise<Value[]> =>
    repeat(work, runs, (result) => {
      warmUp ??= { clock: tracker.totals().clock, returned: survivorsOf(tracker, 0, result).returned };
    });

  const explain = (survivors: Survivor[]): LeakFinding[] => {
    const alive = survivors.filter(({ died }) => died === 0);
    if (alive.length > 0) tracker.explain();
    if (tracker.hasEnded) return [];
    const leaked: KindCounts = new Map();
    for (const survivor of alive) for (const [kind] of live.resolve([survivor.kind, 1])) addCount(leaked, kind, 1);
    return analysis.explain(leaked);
  };

  /** The caller sees one result, so nobody else could dispose the others. */
  const chooseResult = (results: Value[]): Value => {
    // A function that disposed what it returned before owns its results, and only the latest is still of use.
    if (warmUp?.returned.some((tensor) => tensor.isDisposedInternal)) return results.at(-1) as Value;
    const inFirst = new Set(tensorsIn(results[0]));
    for (const tensor of survivorsOf(tracker, 0, results).returned) if (!inFirst.has(tensor)) tensor.dispose();
    return results[0] as Value;
  };

  const check = (firstResults: Value[]): Value | Promise<Value> => {
    const first = survivorsOf(tracker, 0, firstResults);
    const end = (results: Value[], leaked: Survivor[], evidence: keyof typeof EVIDENCE): Value => {
      const findings = explain(leaked);
      const result = chooseResult(results);
      stop();
      if (findings.length > 0) throw failure(platform, findings, EVIDENCE[evidence](runs), runs);
      return result;
    };
    if (first.left.length === 0) return end(firstResults, [], 'once');
    // The first calls may build an optimizer's slots or fill a cache. Only a leak does so again.
    const { clock } = tracker.totals();
    const afterWarmUp = survivorsOf(tracker, warmUp?.clock ?? clock, firstResults).left;
    const tensorsBefore = tracker.engine.state.numTensors;
    read.clear();
    const judge = (results: Value[]): Value => {
      const { returned, left } = survivorsOf(tracker, clock, results);
      const all = [...firstResults, ...results];
      if (tracker.engine.state.numTensors - returned.length > tensorsBefore) return end(all, left, 'repeated');
      // A cache is read again, and what a rare branch dropped is not.
      const unread = afterWarmUp.filter(({ id }) => !read.has(id));
      return end(all, unread, 'unread');
    };
    return afterWork(series, judge, () => void end(firstResults, first.left, 'once'));
  };
  return afterWork(series, check, () => tracker.abort()) as Value | Promise<Value>;
}
