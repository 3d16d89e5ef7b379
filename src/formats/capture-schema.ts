// The one check that a capture's records have the shape that core/records.ts promises.
import * as v from 'valibot';
import { CATEGORIES, ROLES } from '../core/categories.js';
import { PAGE_CONTEXTS, PHASES } from '../core/records.js';
import { count, optionalText, reading } from './capture-fields.js';
import { leakRecordSchemas } from './capture-leak-schema.js';
import { oomRecordSchemas } from './capture-oom-schema.js';
import { savingsSchema } from './capture-savings-schema.js';

const changes = v.array(v.pipe(v.number(), v.safeInteger()));

export const frameSchema = v.tuple([
  v.literal('f'),
  v.string(),
  count,
  v.string(),
  v.picklist(['user', 'dependency', 'tfjs']),
]);

export const recordSchema = v.variant('type', [
  v.object({ type: v.literal('changes'), changes }),
  v.object({
    type: v.literal('kind'),
    id: count,
    stack: v.nullable(count),
    name: v.string(),
    category: v.picklist(CATEGORIES),
    role: v.picklist(ROLES),
    shape: v.array(count),
    dtype: v.string(),
    device: v.string(),
    bytes: count,
    owner: optionalText,
    op: v.string(),
    layer: optionalText,
    forwardSite: v.exactOptional(v.object({ file: v.string(), line: count })),
    inferred: v.boolean(),
  }),
  v.object({
    type: v.literal('run'),
    runId: v.string(),
    startedAt: v.string(),
    command: v.array(v.string()),
    cwd: v.string(),
    pid: count,
    threadId: count,
    nodeVersion: v.string(),
    planned: v.boolean(),
    page: v.exactOptional(v.object({ browser: v.string(), context: v.picklist(PAGE_CONTEXTS) })),
  }),
  v.object({
    type: v.literal('device'),
    device: v.string(),
    backend: v.string(),
    source: optionalText,
    fallback: v.exactOptional(v.object({ card: optionalText, missingLibraries: v.array(v.string()) })),
  }),
  v.object({ type: v.literal('stack'), id: count, frames: v.array(count) }),
  v.object({ type: v.literal('skip'), steps: count, samples: count }),
  v.object({ type: v.literal('forget'), kinds: v.array(count) }),
  v.object({ type: v.literal('snapshot'), label: v.string(), step: v.nullable(count), offset: changes, reading }),
  v.object({
    type: v.literal('anatomy'),
    step: count,
    ops: v.array(
      v.object({ op: v.string(), layer: optionalText, phase: v.picklist(PHASES), afterBytes: count, peakBytes: count }),
    ),
  }),
  v.object({
    type: v.literal('lines'),
    lines: v.array(
      v.object({ file: v.string(), line: count, buffers: count, allocatedBytes: count, peakBytes: count }),
    ),
  }),
  v.object({
    type: v.literal('saver'),
    recompute: v.number(),
    unsavedPeakBytes: count,
    kernels: count,
    repeatedKernels: count,
    work: v.number(),
    repeatedWork: v.number(),
    planningMs: count,
  }),
  v.object({ type: v.literal('warning'), message: v.string() }),
  v.object({ type: v.literal('end'), exitCode: v.nullable(v.number()), signal: optionalText, error: optionalText }),
  ...oomRecordSchemas,
  ...leakRecordSchemas,
  savingsSchema,
]);
