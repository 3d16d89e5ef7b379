import { CATEGORIES, type CategoryBytes, totalOf } from '../core/categories.js';
import { UNEXPLAINED } from '../core/gap.js';
import { FOLDED_NAME } from '../core/memprofile-text.js';
import { type DeviceSnapshot, type GapPart, totalsOf } from '../core/snapshot.js';
import { formatBytes, formatCount } from '../core/units.js';
import { labelForeignRows } from './foreign-labels.js';
import { sizeContradiction } from './foreign-sizes.js';
import type { Figure } from './memprofile-line.js';
import { nameRows, type UnnamedRow } from './memprofile-row.js';
import { type RoundedSize, readSize } from './rounded-sizes.js';

/** The lines from `Storage on` to the closing rule. A paste may lack any of them. */
export interface Table {
  device: string | null;
  /** What a log or a quote put before its `Storage on` or totals line. Null where it has neither. */
  prefix: string | null;
  rows: UnnamedRow[];
  totals: { elements: number; size: string } | null;
  allocated: string | null;
  figures: Figure[];
}

type Warn = (message: string) => void;
type Allocation = Pick<DeviceSnapshot, 'allocatedBytes' | 'allocatedSource' | 'gap'>;

function figureOf({ figures }: Table, heading: string, name?: string): Figure | undefined {
  return figures.find((figure) => figure.heading === heading && (name === undefined || figure.name === name));
}

function partsOf({ figures }: Table, heading: string): GapPart[] {
  return figures
    .filter((figure) => figure.heading === heading)
    .map(({ name, bytes }) => ({ cause: name ?? '', bytes }));
}

function statedSize(figure: Figure | undefined, size: string | null | undefined): RoundedSize | null {
  if (!figure) return size ? readSize(size) : null;
  return { bytes: figure.bytes, roundingBytes: figure.isRounded ? readSize(figure.size).roundingBytes : 0 };
}

/** The categories with the bytes of missing rows: as the table states them, or else under `anonymous`. */
function withMissing(table: Table, listed: CategoryBytes, missingBytes: number): CategoryBytes {
  const stated = { ...listed };
  for (const name of CATEGORIES) stated[name] = Math.max(listed[name], figureOf(table, 'Tensors', name)?.bytes ?? 0);
  const addsUp = totalOf(stated) === totalOf(listed) + missingBytes;
  return addsUp ? stated : { ...listed, anonymous: listed.anonymous + missingBytes };
}

function allocationOf(table: Table, allocated: RoundedSize | null, tensorBytes: number): Allocation {
  if (!allocated) return { allocatedBytes: null, allocatedSource: null, gap: [] };
  const figure = figureOf(table, 'Allocated');
  const isLostInRounding =
    !figure &&
    (table.allocated === table.totals?.size || Math.abs(allocated.bytes - tensorBytes) <= allocated.roundingBytes);
  const allocatedBytes = isLostInRounding ? tensorBytes : allocated.bytes;
  const gap = partsOf(table, 'Gap');
  const rest = gap.reduce((left, { bytes }) => left - bytes, allocatedBytes - tensorBytes);
  const unexplained = gap.find(({ cause }) => cause === UNEXPLAINED);
  if (unexplained) unexplained.bytes += rest;
  else if (rest !== 0 || gap.length === 0) gap.push({ cause: UNEXPLAINED, bytes: rest });
  const isForeign = table.rows.every((row) => row.isForeign) && table.figures.length === 0;
  return { allocatedBytes, allocatedSource: figure?.name ?? (isForeign ? 'torch.cuda.memory_allocated' : null), gap };
}

/** Checks a table's rows against its totals. Where rows are missing, the totals stand. */
export function deviceOf(table: Table, warn: Warn): DeviceSnapshot {
  const tensors = nameRows(table.rows, table.prefix);
  labelForeignRows(table.rows.filter(({ isForeign }) => isForeign).map(({ row }) => row));
  tensors.sort((a, b) => Number(a.name === FOLDED_NAME) - Number(b.name === FOLDED_NAME) || b.bytes - a.bytes);
  const listed = totalsOf(tensors);
  const total = figureOf(table, 'Tensors', 'all');
  const used = statedSize(total, table.totals?.size);
  const allocated = statedSize(figureOf(table, 'Allocated'), table.allocated);
  const rowRounding = tensors.reduce((sum, { roundingBytes = 0 }) => sum + roundingBytes, 0);

  const missingElements = (table.totals?.elements ?? listed.elements) - listed.elements;
  const surplus = (used?.bytes ?? listed.tensorBytes) - listed.tensorBytes;
  const bytesDisagree = Math.abs(surplus) > rowRounding + (used?.roundingBytes ?? 0);
  const missingBytes = missingElements > 0 || bytesDisagree ? Math.max(0, surplus) : 0;
  const tensorBytes = listed.tensorBytes + missingBytes;
  const categories = missingBytes === 0 ? listed.categories : withMissing(table, listed.categories, missingBytes);

  if (!table.totals) {
    warn('there is no "Total Tensors" line, so rows may be missing. The totals are those of the rows that are there.');
  } else if (missingElements > 0) {
    const size = missingBytes > 0 ? `, about ${formatBytes(missingBytes)}` : '';
    const isAnonymous = missingBytes > 0 && categories.anonymous - listed.categories.anonymous === missingBytes;
    const counted = isAnonymous ? ' They are counted as anonymous.' : '';
    warn(`rows are missing: "Total Tensors" counts ${formatCount(missingElements, 'more element')}${size}.${counted}`);
  } else if (missingElements < 0) {
    warn(`the rows hold ${formatCount(-missingElements, 'more element')} than "Total Tensors" counts.`);
  } else if (bytesDisagree) {
    const sizes = `${formatBytes(listed.tensorBytes)}, but "Used Memory" is ${formatBytes(used?.bytes ?? null)}`;
    warn(`the rows add up to ${sizes}. The larger is taken.`);
  }
  const contradiction = sizeContradiction(tensors.filter(({ inferred }) => inferred));
  if (contradiction) warn(contradiction);
  if (tensors.some(({ name }) => name === FOLDED_NAME)) {
    warn(`the smallest rows are summed by category as ${FOLDED_NAME}. The capture has each of them.`);
  }

  const isRounded = total ? total.isRounded : tensors.length === 0 || tensors.some((row) => 'roundingBytes' in row);
  const roundingBytes = Math.max(used?.roundingBytes ?? rowRounding, allocated?.roundingBytes ?? 0);
  return {
    device: table.device ?? 'unknown',
    tensorBytes,
    elements: listed.elements + Math.max(0, missingElements),
    categories,
    ...allocationOf(table, allocated, tensorBytes),
    beyond: partsOf(table, 'Beyond'),
    tensors,
    ...(isRounded && { roundingBytes }),
  };
}
