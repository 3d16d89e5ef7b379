/** Matches a size as pytorch_memlab prints it: `732.42M`, `512.00B`. */
export const SIZE = '-?\\d{1,15}(?:\\.\\d{1,6})? ?(?:[KMGTP](?:i?B)?|B)';

export interface RoundedSize {
  bytes: number;
  roundingBytes: number;
}

/** pytorch_memlab rounds every storage up to the allocator's smallest block. */
const BLOCK_BYTES = 512;
export const ELEMENT_BYTES = [4, 2, 8, 1];
/** Some versions multiply a storage's bytes by the element size again. These are float32 and int64 after that. */
export const INFLATED_ELEMENT_BYTES = [16, 64];
const PRINTED_ELEMENT_BYTES = [...ELEMENT_BYTES, ...INFLATED_ELEMENT_BYTES];

export function storageBytes(elements: number, elementBytes: number): number {
  return Math.ceil((elements * elementBytes) / BLOCK_BYTES) * BLOCK_BYTES;
}

export function readSize(text: string): RoundedSize {
  const [, decimals = '', letter = 'B'] = /(?:\.(\d+))? ?([A-Z])/.exec(text) ?? [];
  const unit = 1024 ** 'BKMGTP'.indexOf(letter);
  const roundingBytes = unit === 1 ? 0 : Math.ceil(unit / 2 / 10 ** decimals.length);
  return { bytes: Math.round(Number.parseFloat(text) * unit), roundingBytes };
}

/** `bytes` as the best guess at a printed size, and how far from it the truth may lie. */
export function guessAt(printed: RoundedSize, bytes: number): RoundedSize {
  return { bytes, roundingBytes: printed.roundingBytes + Math.abs(bytes - printed.bytes) };
}

/**
 * The size of a pytorch_memlab row. If its shape at some element size rounds to the printed figure, that is the exact
 * size.
 */
export function sizeOfRow(printed: RoundedSize, elements: number): RoundedSize {
  for (const elementBytes of PRINTED_ELEMENT_BYTES) {
    const bytes = storageBytes(elements, elementBytes);
    if (Math.abs(bytes - printed.bytes) <= printed.roundingBytes) return guessAt(printed, bytes);
  }
  return printed;
}
