import * as v from 'valibot';
import { BUILDUP_CAUSES, DISPOSERS, TRAITS } from '../core/leaks/evidence.js';
import { count } from './capture-fields.js';

const progress = { clock: count, steps: count, iterations: count };
const high = v.object({ ...progress, value: count, round: count });
const climb = v.nullable(
  v.object({ highs: count, first: high, middle: high, last: high, gapClock: count, gapIterations: count }),
);
const call = v.object({
  stack: count,
  count: climb,
  size: climb,
  freed: count,
  returns: count,
  variablesMade: count,
  reuseRounds: count,
  usesSinceRise: count,
  isOnHost: v.exactOptional(v.literal(true)),
  sample: v.object({
    size: count,
    checked: count,
    lost: count,
    read: count,
    readLater: count,
    old: count,
    oldInUse: count,
    taken: v.exactOptional(count),
    carried: v.exactOptional(count),
    leftOut: v.exactOptional(count),
    passedOver: v.exactOptional(count),
    reread: v.exactOptional(count),
    lostLate: v.exactOptional(count),
  }),
  backlog: v.exactOptional(count),
  modelBytes: v.exactOptional(count),
  traits: v.array(v.picklist(TRAITS)),
  causeStack: v.nullable(count),
});

export const leakRecordSchemas = [
  v.object({ type: v.literal('growth'), ...progress, sources: v.array(call), cleared: v.array(count) }),
  v.object({
    type: v.literal('buildup'),
    cause: v.picklist(BUILDUP_CAUSES),
    stack: v.nullable(count),
    count,
    bytes: v.exactOptional(count),
    from: count,
    until: count,
  }),
  v.object({
    type: v.literal('memory'),
    ...progress,
    tensors: count,
    tensorBytes: count,
    heap: v.nullable(v.number()),
    resident: v.number(),
    allocated: v.nullable(v.number()),
    uncollected: v.exactOptional(v.number()),
    survived: v.exactOptional(v.number()),
    wasmHeap: v.exactOptional(v.number()),
    downloaded: v.exactOptional(count),
    downloadStack: v.exactOptional(v.nullable(count)),
  }),
  v.object({
    type: v.literal('disposed-use'),
    made: v.nullable(count),
    disposed: v.nullable(count),
    used: v.nullable(count),
    isMadeInferred: v.boolean(),
    by: v.nullable(v.picklist(DISPOSERS)),
    what: v.nullable(v.string()),
    count,
  }),
  v.object({
    type: v.literal('pool'),
    device: v.string(),
    passes: count,
    lines: v.array(
      v.object({
        stack: v.nullable(count),
        growths: count,
        marks: v.array(count),
        last: count,
        programs: count,
        freeBytes: count,
      }),
    ),
  }),
] as const;
