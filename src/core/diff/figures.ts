import { CATEGORIES, type CategoryBytes, totalOf } from '../categories.js';
import { allocatedOf, categoriesOf, type DeviceSnapshot, type Snapshot } from '../snapshot.js';
import type { BeforeAfter, Comparison, DiffRow } from './diff.js';

type Snapshots = BeforeAfter<Snapshot>;
type Figures = Omit<Comparison, 'from' | 'to' | 'rows' | 'budget'>;

function each<Value>({ before, after }: Snapshots, read: (snapshot: Snapshot) => Value): BeforeAfter<Value> {
  return { before: read(before), after: read(after) };
}

function sumOf(sizes: number[]): number | null {
  return sizes.length === 0 ? null : sizes.reduce((sum, bytes) => sum + bytes);
}

function overDevices({ devices }: Snapshot, read: (device: DeviceSnapshot) => number | number[]): number | null {
  return sumOf(devices.flatMap(read));
}

/** A rounded total is worked out as the other side's plus the rows' changes, so that rounding never shows as a change. */
function categoriesFrom(snapshots: Snapshots, rows: DiffRow[], isAfterRounded: boolean): BeforeAfter<CategoryBytes> {
  const known = categoriesOf(isAfterRounded ? snapshots.before : snapshots.after);
  const derived = { ...known };
  const sign = isAfterRounded ? 1 : -1;
  for (const { category, was, bytes } of rows) {
    derived[category] += sign * bytes.after;
    derived[was?.category ?? category] -= sign * bytes.before;
  }
  return isAfterRounded ? { before: known, after: derived } : { before: derived, after: known };
}

export function figuresOf(snapshots: Snapshots, rows: DiffRow[]): Figures {
  const rounding = each(snapshots, (snapshot) => overDevices(snapshot, ({ roundingBytes }) => roundingBytes ?? []));
  const rounded = rounding.before !== null || rounding.after !== null;
  const tolerance = (rounding.before ?? 0) + (rounding.after ?? 0);
  const steady = <Bytes extends number | null>(
    { before, after }: BeforeAfter<Bytes>,
    terms = 1,
  ): BeforeAfter<Bytes> => {
    if (before === null || after === null || Math.abs(after - before) > terms * tolerance) return { before, after };
    return rounding.after === null ? { before: after, after } : { before, after: before };
  };
  const categories = rounded ? categoriesFrom(snapshots, rows, rounding.after !== null) : each(snapshots, categoriesOf);
  const gapOf = (wanted?: string): BeforeAfter<number | null> => {
    const parts = ({ gap, allocatedBytes, roundingBytes }: DeviceSnapshot): number[] => {
      const named = gap.filter(({ cause }) => cause === (wanted ?? cause)).map(({ bytes }) => bytes);
      // Our reports omit a cause of 0 bytes, so absent means 0. In a pytorch_memlab report it means unknown.
      return allocatedBytes !== null && roundingBytes === undefined ? [0, ...named] : named;
    };
    // A gap is the difference of two rounded sizes.
    return steady(
      each(snapshots, (snapshot) => overDevices(snapshot, parts)),
      2,
    );
  };
  const devices = [...snapshots.before.devices, ...snapshots.after.devices];
  const bytesOn = (name: string): BeforeAfter =>
    steady(each(snapshots, (snapshot) => snapshot.devices.find(({ device }) => device === name)?.tensorBytes ?? 0));

  return {
    step: each(snapshots, ({ step }) => step),
    tensorBytes: { before: totalOf(categories.before), after: totalOf(categories.after) },
    allocatedBytes: steady(each(snapshots, allocatedOf)),
    gapBytes: gapOf(),
    gap: [...new Set(devices.flatMap(({ gap }) => gap.map(({ cause }) => cause)))].map((cause) => ({
      cause,
      bytes: gapOf(cause),
    })),
    categories: Object.fromEntries(
      CATEGORIES.map((name) => [name, { before: categories.before[name], after: categories.after[name] }]),
    ) as Comparison['categories'],
    devices: [...new Set(devices.map(({ device }) => device))].map((device) => ({
      device,
      tensorBytes: bytesOn(device),
    })),
    rounded,
  };
}
