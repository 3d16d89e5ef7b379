// Profiles and text reports made by hand or at random, for the tests of memprofile.txt and of the diff.
import fc from 'fast-check';
import { CATEGORIES, ROLES } from '../../dist/src/core/categories.js';
import { elementsOf, formatShape, totalsOf } from '../../dist/src/core/snapshot.js';
import { readMemprofile } from '../../dist/src/formats/memprofile-reader.js';

export function row(name, shape, fields = {}) {
  const count = fields.count ?? 1;
  const blank = { category: 'parameter', role: 'trainable', dtype: 'float32', owner: null, op: null, layer: null };
  return { name, shape, count, bytes: 4 * count * elementsOf(shape), ...blank, site: null, ...fields };
}

export function device(rows, fields = {}) {
  const tensors = rows.toSorted((a, b) => b.bytes - a.bytes);
  const unread = { allocatedBytes: null, allocatedSource: null, gap: [], beyond: [] };
  return { device: 'cpu', ...totalsOf(tensors), ...unread, tensors, ...fields };
}

export function snapshot(label, rows) {
  return { label, step: null, devices: [device(rows)] };
}

export function profile(snapshots, { cwd = '/home/me/app', timeline = [], ...fields } = {}) {
  const recording = { run: { cwd }, timeline };
  const blank = { steps: 0, requested: [], warnings: [], outOfMemory: null, leaks: null };
  return { source: 'capture', snapshots, recording, ...blank, ...fields };
}

export function read(text) {
  return readMemprofile(typeof text === 'string' ? Buffer.from(text) : text);
}

/** A report as pytorch_memlab prints it. Each row is `[name, shape, size]`. */
export function foreignReport(rows, used, { allocated, on = 'cuda:0', missingElements = 0 } = {}) {
  const rule = '-'.repeat(79);
  const columns = (name, shape, size) => name.padEnd(40) + shape.padStart(20) + size.padStart(10);
  const elements = rows.reduce((sum, [, shape]) => sum + elementsOf(shape), missingElements);
  return [
    columns('Element type', 'Size', 'Used MEM'),
    rule,
    `Storage on ${on}`,
    ...rows.map(([name, shape, size]) => columns(name, formatShape(shape), size)),
    rule,
    `Total Tensors: ${elements} \tUsed Memory: ${used}`,
    ...(allocated ? [`The allocated memory on ${on}: ${allocated}`] : []),
    rule,
    '',
  ].join('\n');
}

const TRICKY = [
  ...[' ', '  ', '\t', '\n', '\r', '"', '\\', '\\u0041', '-', '~', '`', '#', '>', '(->', ')', ':', '=== ', ' ==='],
  ...['\u00a0', '\u200b', '\x1b[31m', '\ud800', '重み', '😀', 'x1', ' (step 3)', ' (1,) 4.00B', 'Storage on cpu'],
  ...[' (2,) 8.00B x1 parameter trainable 8 a b c d', 'Total Tensors: 1 Used Memory: 1.00K', 'Steps recorded: 9'],
  ...['Recorded warning: "no"', 'tfjs-memlab memprofile, format version 9', 'End of tfjs-memlab report'],
];
/** A user's text, much of it made to pass for the format's own. */
export const anyText = fc
  .array(fc.oneof(fc.constantFrom(...TRICKY), fc.string({ maxLength: 6, unit: 'grapheme' })), { maxLength: 4 })
  .map((parts) => parts.join(''));

const orNull = (arbitrary) => fc.option(arbitrary, { nil: null });
const record = (fields, constraints) => fc.record(fields, { noNullPrototype: true, ...constraints });
const anyBytes = fc.integer({ min: 0, max: 2 ** 40 });
const anySite = record(
  {
    file: fc.tuple(fc.constantFrom('/home/me/app/src/', '/opt/'), anyText).map((parts) => parts.join('')),
    line: fc.nat(9999),
    inferred: fc.constant(true),
  },
  { requiredKeys: ['file', 'line'] },
);
const anyRow = record({
  name: anyText,
  category: fc.constantFrom(...CATEGORIES),
  role: fc.constantFrom(...ROLES),
  shape: fc.array(fc.nat(300), { maxLength: 4 }),
  dtype: fc.constantFrom('float32', 'int32', 'string', null),
  count: fc.integer({ min: 1, max: 999 }),
  bytes: anyBytes,
  owner: orNull(anyText),
  op: orNull(anyText),
  layer: orNull(anyText),
  site: orNull(anySite),
});
const anyParts = fc.uniqueArray(record({ cause: anyText, bytes: fc.integer({ min: -999, max: 2 ** 32 }) }), {
  maxLength: 3,
  selector: ({ cause }) => cause,
});
const anyDevice = fc
  .tuple(fc.constantFrom('cpu', 'gpu:0', 'wasm'), fc.array(anyRow), orNull(anyBytes), anyText, anyParts, anyParts)
  .map(([name, rows, allocatedBytes, allocatedSource, parts, beyond]) => {
    const unread = device(rows, { device: name, beyond });
    if (allocatedBytes === null) return unread;
    const bytes = parts.reduce((left, part) => left - part.bytes, allocatedBytes - unread.tensorBytes);
    return { ...unread, allocatedBytes, allocatedSource, gap: [...parts, { cause: 'unexplained', bytes }] };
  });
const anySnapshot = record({
  label: anyText,
  step: orNull(fc.integer({ min: 1, max: 9999 })),
  devices: fc.uniqueArray(anyDevice, { minLength: 1, maxLength: 2, selector: ({ device: name }) => name }),
});
const anyFailure = record({
  cause: fc.constantFrom(
    'leak',
    'larger-input',
    'fragmentation',
    'other-process',
    'host-limit',
    'too-large',
    'unknown',
  ),
  requestedBytes: orNull(anyBytes),
  inUseBytes: orNull(anyBytes),
  limitBytes: orNull(anyBytes),
  largestFreeBytes: orNull(anyBytes),
  site: orNull(anySite),
});
export const anyProfile = fc
  .tuple(
    fc.uniqueArray(anySnapshot, { minLength: 1, maxLength: 3, selector: ({ label }) => label }),
    record({ steps: fc.nat(), warnings: fc.array(anyText, { maxLength: 3 }), outOfMemory: orNull(anyFailure) }),
  )
  .map(([snapshots, fields]) => profile(snapshots, fields));
