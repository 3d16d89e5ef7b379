import * as v from 'valibot';
import { FAILURE_SOURCES, PHASES } from '../core/records.js';
import { count, optionalText, reading } from './capture-fields.js';

const extent = v.object({ elements: count, shape: v.array(count) });

export const oomRecordSchemas = [
  v.object({
    type: v.literal('oom'),
    source: v.picklist(FAILURE_SOURCES),
    limitBytes: v.exactOptional(count),
    texture: v.exactOptional(v.object({ width: count, height: count, longest: count })),
    device: optionalText,
    requestedBytes: v.nullable(count),
    requestedShape: v.nullable(v.array(count)),
    requestInferred: v.boolean(),
    isWorkspace: v.exactOptional(v.literal(true)),
    scratchBytes: v.exactOptional(count),
    op: optionalText,
    layer: optionalText,
    phase: v.picklist(PHASES),
    site: v.nullable(v.object({ file: v.string(), line: count, inferred: v.exactOptional(v.literal(true)) })),
    unwound: v.boolean(),
    growth: v.nullable(v.object({ before: extent, now: extent })),
  }),
  v.object({ type: v.literal('oom-again') }),
  v.object({
    type: v.literal('death'),
    fullHeap: v.nullable(v.object({ usedBytes: count, limitBytes: count })),
    reading,
  }),
] as const;
