import { CATEGORIES } from '../../src/core/categories.js';
import { FOLDED_NAME, spellField, spellPhrase } from '../../src/core/memprofile-text.js';
import type { DeviceSnapshot, GapPart, Snapshot } from '../../src/core/snapshot.js';
import { formatCount, formatMemlabSize } from '../../src/core/units.js';
import { foldRows, type RowTable, spellBytes } from './rows.js';

const RULE = '-'.repeat(79);

function figureLines(device: DeviceSnapshot): string[] {
  const { tensorBytes, allocatedBytes, allocatedSource, categories, gap, beyond, roundingBytes } = device;
  const figure = (name: string, bytes: number): string =>
    `${name.padEnd(44)} ${formatMemlabSize(bytes).padStart(9)} ${spellBytes(bytes, roundingBytes).padStart(14)} bytes`;
  const parts = (kind: string, list: GapPart[]): string[] =>
    list.map(({ cause, bytes }) => figure(`${kind}: ${spellPhrase(cause)}`, bytes));
  const source = allocatedSource === null ? 'Allocated:' : `Allocated: ${spellPhrase(allocatedSource)}`;
  return [
    ...parts('Gap', gap),
    ...(allocatedBytes === null ? [] : [figure(source, allocatedBytes)]),
    figure('Tensors: all', tensorBytes),
    ...CATEGORIES.filter((name) => categories[name] > 0).map((name) => figure(`Tensors: ${name}`, categories[name])),
    ...parts('Beyond', beyond),
  ];
}

/** `listed` holds the lines of the device's first rows. The rows after those are folded. */
function deviceLines(device: DeviceSnapshot, table: RowTable, listed: string[]): string[] {
  const { tensors, elements, tensorBytes, allocatedBytes } = device;
  const name = spellField(device.device);
  const rest = tensors.slice(listed.length);
  const note = `The ${formatCount(rest.length, 'smallest row')} became the ${FOLDED_NAME} rows. The capture has each.`;
  return [
    `Storage on ${name}`,
    ...listed,
    ...foldRows(rest).map(table.line),
    ...(rest.length > 0 ? [note] : []),
    RULE,
    `Total Tensors: ${elements} \tUsed Memory: ${formatMemlabSize(tensorBytes)}`,
    `The allocated memory on ${name}: ${allocatedBytes === null ? 'not measured' : formatMemlabSize(allocatedBytes)}`,
    ...figureLines(device),
    RULE,
  ];
}

/** A snapshot in pytorch_memlab's layout. `listed` holds, for each device, the lines of the rows that are not folded. */
export function snapshotText({ label, step, devices }: Snapshot, table: RowTable, listed: string[][]): string {
  const title = `========= ${spellPhrase(label)}${step === null ? '' : ` (step ${step})`} =========`;
  const blocks = devices.flatMap((device, at) => deviceLines(device, table, listed[at] ?? []));
  return `${[title, table.heading, RULE].join('\n')}\n${blocks.map((line) => `${line}\n`).join('')}`;
}
