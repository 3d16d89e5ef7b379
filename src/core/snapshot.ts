import { type Category, type CategoryBytes, noBytes, type Role, totalOf } from './categories.js';
import type { Site, Stack } from './source-lines.js';

/** `count` live tensors that are alike in every other field. */
export interface TensorRow {
  name: string;
  category: Category;
  role: Role;
  shape: readonly number[];
  dtype: string | null;
  count: number;
  /** The buffers that all `count` keep alive. 0 for tensors whose buffer has another owner. */
  bytes: number;
  /** The name of the tensor that is charged for a shared buffer. */
  owner: string | null;
  op: string | null;
  /** The layer or graph node, after the models that it is nested in: `backbone/conv1`. */
  layer: string | null;
  site: Site | null;
  /** How `bytes` divide among call stacks. Only a capture has them. */
  stacks?: { stack: Stack; count: number; bytes: number; forwardSite?: Site }[];
  /** The category and role are a guess, as for a pytorch_memlab row. */
  inferred?: true;
  /** How far `bytes` may be from the truth, where the source rounds its sizes. */
  roundingBytes?: number;
}

export interface GapPart {
  cause: string;
  bytes: number;
}

export interface DeviceSnapshot {
  device: string;
  tensorBytes: number;
  elements: number;
  allocatedBytes: number | null;
  allocatedSource: string | null;
  /** Adds up to `allocatedBytes - tensorBytes`. Empty where nothing was read. */
  gap: GapPart[];
  /** Figures outside allocated memory, such as the free part of the pool. They overlap, so they have no sum. */
  beyond: GapPart[];
  categories: CategoryBytes;
  /** Largest first. */
  tensors: TensorRow[];
  /** How far the totals may be from the truth, where the source rounds its sizes. */
  roundingBytes?: number;
}

export interface Snapshot {
  label: string;
  /** The step that it was taken in or at the end of, counted from 1. Null outside every step. */
  step: number | null;
  devices: DeviceSnapshot[];
}

export function elementsOf(shape: readonly number[]): number {
  let elements = 1;
  for (const size of shape) elements *= size;
  return elements;
}

/** `(32, 10)`, `(10,)` or `()`, as pytorch_memlab prints shapes. */
export function formatShape(shape: readonly number[]): string {
  return shape.length === 1 ? `(${shape[0]},)` : `(${shape.join(', ')})`;
}

export function totalsOf(rows: readonly TensorRow[]): Pick<DeviceSnapshot, 'tensorBytes' | 'elements' | 'categories'> {
  const categories = noBytes();
  let elements = 0;
  for (const row of rows) {
    categories[row.category] += row.bytes;
    elements += row.count * elementsOf(row.shape);
  }
  return { tensorBytes: totalOf(categories), elements, categories };
}

export function bytesOf(parts: readonly { bytes: number }[]): number {
  return parts.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** A snapshot's rows over all of its devices. */
export function tensorsOf({ devices }: { devices: readonly DeviceSnapshot[] }): TensorRow[] {
  return devices.flatMap(({ tensors }) => tensors);
}

/** A snapshot's categories over all of its devices. */
export function categoriesOf(snapshot: Snapshot): CategoryBytes {
  const sum = noBytes();
  for (const { categories } of snapshot.devices) {
    for (const category of Object.keys(sum) as Category[]) sum[category] += categories[category];
  }
  return sum;
}

export function tensorBytesOf(snapshot: Snapshot): number {
  return totalOf(categoriesOf(snapshot));
}

/** Allocated bytes over all of a snapshot's devices, or null where none was read. */
export function allocatedOf(snapshot: Snapshot): number | null {
  const read = snapshot.devices.flatMap(({ allocatedBytes }) => allocatedBytes ?? []);
  return read.length === 0 ? null : read.reduce((sum, bytes) => sum + bytes);
}
