import { addCount, type KindCounts } from '../live-set.js';
import type { Site, Stack } from '../source-lines.js';
import type { Climb } from './evidence.js';
import type { LeakEvidence, LeakedTensors, LeakFinding, LeakGrowth } from './report.js';
import type { Judgement } from './rules.js';
import { type GrowingCall, hasEnded, type RunState } from './signs.js';
import { calledOf, originOf, siteOf } from './stacks.js';

const SHOWN_ROWS = 4;

/** A call that the rules found to be a leak or a suspect. */
export interface FlaggedCall extends GrowingCall {
  judgement: Exclude<Judgement, 'clean'>;
  kinds: KindCounts;
  causeStack: Stack;
}

function sum<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amountOf(item);
  return total;
}

export function tensorsOf(kinds: KindCounts): number {
  return sum(kinds, ([, count]) => count);
}

function bytesOf(kinds: KindCounts): number {
  return sum(kinds, ([kind, count]) => kind.bytes * count);
}

function rowsOf(kinds: KindCounts): LeakedTensors[] {
  const rows = new Map<string, LeakedTensors>();
  for (const [kind, count] of kinds) {
    const { shape, dtype, bytes } = kind;
    const op = kind.op === 'variable' ? kind.op : (calledOf(kind.stack) ?? kind.op);
    const key = `${op} ${shape} ${dtype}`;
    const row = rows.get(key) ?? { op, shape, dtype, count: 0, bytes: 0 };
    row.count += count;
    row.bytes += bytes * count;
    rows.set(key, row);
  }
  return [...rows.values()].sort((a, b) => b.bytes - a.bytes || b.count - a.count).slice(0, SHOWN_ROWS);
}

function climbOf({ facts, judgement }: FlaggedCall): Climb | null {
  return judgement === 'size' ? facts.size : facts.count;
}

/** From the later part of each climb, which warm-up does not distort. Null where all of them have ended. */
function growthOf(group: FlaggedCall[], run: RunState): LeakGrowth | null {
  const going = group.flatMap((flagged) => {
    const climb = climbOf(flagged);
    return climb && climb.last.round > climb.middle.round && !hasEnded(climb, run) ? [{ flagged, ...climb }] : [];
  });
  if (going.length === 0) return null;
  const isBySteps = going.every(({ middle, last }) => last.steps - middle.steps >= 2);
  const growth: LeakGrowth = {
    per: isBySteps ? 'step' : 'iteration',
    tensors: 0,
    bytes: 0,
    left: null,
    limitBytes: null,
  };
  for (const { flagged, middle, last } of going) {
    const rate = (last.value - middle.value) / (isBySteps ? last.steps - middle.steps : last.round - middle.round);
    if (flagged.judgement === 'size') {
      growth.bytes += rate;
    } else {
      growth.tensors += rate;
      growth.bytes += (rate * bytesOf(flagged.kinds)) / flagged.live;
    }
  }
  return growth;
}

function evidenceOf(group: FlaggedCall[]): LeakEvidence {
  const samples = group.map(({ facts }) => facts.sample);
  return {
    sampled: sum(samples, ({ size }) => size),
    checked: sum(samples, ({ checked }) => checked),
    lost: sum(samples, ({ lost }) => lost),
    neverReadAgain: sum(samples, ({ size, readLater }) => size - readLater),
    freed: sum(group, ({ facts }) => facts.freed),
    ...(group.some(({ facts }) => facts.backlog) && { backlog: sum(group, ({ facts }) => facts.backlog ?? 0) }),
    occasions: group.reduce((most, flagged) => {
      const highs = climbOf(flagged)?.highs ?? 1;
      const times = Math.min(highs + (flagged.hasFirstPass ? 1 : 0), flagged.live);
      return Math.max(most, flagged.judgement === 'size' ? highs : times);
    }, 0),
  };
}

function isSameSite(a: Site | null, b: Site | null): boolean {
  return a?.file === b?.file && a?.line === b?.line;
}

function findingOf(group: [FlaggedCall, ...FlaggedCall[]], run: RunState): LeakFinding {
  const kinds: KindCounts = new Map();
  for (const flagged of group) for (const [kind, count] of flagged.kinds) addCount(kinds, kind, count);
  // The finding takes its cause from a leak before any suspect, and then from the call that holds the most.
  // A `tidy` cannot mend a value that is carried on, so that cause leads.
  const weightOf = ({ judgement, cause, kinds }: FlaggedCall): number =>
    (judgement === 'leak' ? 2 ** 50 : 0) + (cause === 'replaced' ? 2 ** 49 : 0) + bytesOf(kinds);
  const [chief] = group.sort((a, b) => weightOf(b) - weightOf(a));
  const alike = group.filter(({ judgement, cause }) => judgement === chief.judgement && cause !== chief.cause);
  const site = siteOf(chief.stack);
  const causeSite = siteOf(chief.causeStack);
  const isInferred = kinds.size > 0 && [...kinds.keys()].every(({ inferred }) => inferred);
  return {
    verdict: chief.judgement === 'leak' ? 'leak' : 'suspect',
    doubt: chief.judgement === 'leak' ? null : chief.judgement,
    kind: 'tensor',
    cause: chief.judgement === 'size' ? 'growing-tensor' : chief.cause,
    otherCauses: [...new Set(alike.map(({ cause }) => cause))],
    tensors: tensorsOf(kinds),
    bytes: bytesOf(kinds),
    isEstimate: false,
    site: site && isInferred ? { ...site, inferred: true } : site,
    origin: originOf(chief.stack),
    causeSite: isSameSite(causeSite, site) ? null : causeSite,
    stack: chief.stack,
    device: kinds.keys().next().value?.device ?? null,
    isOnHost: chief.facts.isOnHost ?? false,
    rows: rowsOf(kinds),
    growth: growthOf(group, run),
    evidence: evidenceOf(group),
  };
}

/** A SavedModel is judged as a tensor is, and lies in native memory. */
export function savedModelFinding(call: FlaggedCall, run: RunState): LeakFinding {
  const finding = findingOf([call], run);
  const bytesEach = call.facts.modelBytes ?? 0;
  const growth = finding.growth && { ...finding.growth, tensors: 0, bytes: finding.growth.tensors * bytesEach };
  return {
    ...finding,
    kind: 'native',
    bytes: call.live * bytesEach,
    isEstimate: true,
    site: siteOf(call.stack),
    growth,
  };
}

/** One finding for each line, and each line of a dependency under it. A fault of TF.js's stands apart from the rest. */
export function tensorFindings(flagged: readonly FlaggedCall[], run: RunState): LeakFinding[] {
  const groups = new Map<string, [FlaggedCall, ...FlaggedCall[]]>();
  for (const call of flagged) {
    const { stack, cause } = call;
    const key = JSON.stringify([siteOf(stack), originOf(stack), cause.startsWith('tfjs-') && cause]);
    const group = groups.get(key);
    if (group) group.push(call);
    else groups.set(key, [call]);
  }
  return [...groups.values()].map((group) => findingOf(group, run));
}
