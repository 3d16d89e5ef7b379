// pytorch_memlab prints a tensor's shape, but the size of its whole storage. The two may not go together.
import { bytesOf, elementsOf, formatShape, type TensorRow } from '../core/snapshot.js';
import { formatBytes, formatCount } from '../core/units.js';
import { ELEMENT_BYTES, INFLATED_ELEMENT_BYTES, storageBytes } from './rounded-sizes.js';

function elementBytesOf({ shape, bytes }: TensorRow, choices: readonly number[]): number | undefined {
  return choices.find((elementBytes) => storageBytes(elementsOf(shape), elementBytes) === bytes);
}

/** What a row would take if its element size had been counted once, or null where its size does not look inflated. */
function deflatedBytes(row: TensorRow): number | null {
  const squared = elementBytesOf(row, INFLATED_ELEMENT_BYTES);
  return squared === undefined ? null : storageBytes(elementsOf(row.shape), Math.sqrt(squared));
}

/** A warning about the rows whose size no usual element type gives their shape, or null where there are none. */
export function sizeContradiction(rows: readonly TensorRow[]): string | null {
  const owners = new Set(rows.map(({ owner }) => owner));
  // The first row of a shared storage is charged for all of it. Only a verbose report says which row that is.
  const hasUnnamedOwner = rows.some(({ bytes, owner }) => bytes === 0 && owner === null);
  const odd = rows.filter((row) => {
    if (row.bytes === 0 || owners.has(row.name) || elementBytesOf(row, ELEMENT_BYTES)) return false;
    return !hasUnnamedOwner || row.bytes < elementsOf(row.shape) || deflatedBytes(row) !== null;
  });
  if (odd.length === 0) return null;

  const { name, shape, bytes } = odd.reduce((largest, row) => (row.bytes > largest.bytes ? row : largest));
  const each = Number((bytes / Math.max(1, elementsOf(shape))).toPrecision(3));
  const example = `${name} ${formatShape(shape)} has ${formatBytes(bytes)}, which is ${each} bytes an element`;
  const deflated = odd.map((row) => ({ bytes: deflatedBytes(row) ?? row.bytes }));
  const cause =
    bytesOf(deflated) < bytesOf(odd) / 2
      ? 'Some versions of pytorch_memlab count the element size twice. If so, these rows take ' +
        `${formatBytes(bytesOf(deflated))}, not ${formatBytes(bytesOf(odd))}.`
      : 'A view is charged for the storage that it is on, or the row was edited.';
  return `sizes contradict shapes in ${formatCount(odd.length, 'row')}: ${example}. ${cause} The sizes are taken as printed.`;
}
