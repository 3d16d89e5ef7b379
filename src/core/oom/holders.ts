// Where the memory was when it ran out: by what it is for, and by the line that made it.
import { bytesOf, type TensorRow } from '../snapshot.js';
import type { Site } from '../source-lines.js';

/** Each purpose, and what its size goes by. */
export const PURPOSES = {
  activations: 'batch',
  'backward temporaries': 'batch',
  'update temporaries': 'update',
  weights: 'model',
  "weights' gradients": 'model',
  'optimizer slots': 'model',
  'other tensors': 'program',
} as const;

export type Purpose = keyof typeof PURPOSES;
export type Driver = (typeof PURPOSES)[Purpose];

export interface Holder {
  site: Site | null;
  purpose: Purpose;
  bytes: number;
  /** Largest first. */
  rows: TensorRow[];
}

function purposeOf({ category, role, shape }: TensorRow, weightShapes: ReadonlySet<string>): Purpose {
  if (category === 'parameter') return 'weights';
  if (category === 'activation') return 'activations';
  if (category === 'optimizer') return role === 'temporary' ? 'update temporaries' : 'optimizer slots';
  if (category !== 'gradient') return 'other tensors';
  // A weight's gradient gets its name only as the backward pass ends, which a failure may not reach.
  return role === 'weight' || weightShapes.has(String(shape)) ? "weights' gradients" : 'backward temporaries';
}

/** Largest first. `rows` come so too. */
export function holdersByLine(rows: readonly TensorRow[]): Holder[] {
  const weightShapes = new Set(rows.filter(({ role }) => role === 'trainable').map(({ shape }) => String(shape)));
  const holders = new Map<string, Holder>();
  for (const row of rows.filter(({ bytes }) => bytes > 0)) {
    const purpose = purposeOf(row, weightShapes);
    const key = `${purpose}\0${row.site?.line}\0${row.site?.file}`;
    const holder = holders.get(key) ?? { site: row.site, purpose, bytes: 0, rows: [] };
    holder.bytes += row.bytes;
    holder.rows.push(row);
    holders.set(key, holder);
  }
  return [...holders.values()].sort((a, b) => b.bytes - a.bytes);
}

export function bytesDrivenBy(holders: readonly Holder[], driver: Driver): number {
  return bytesOf(holders.filter(({ purpose }) => PURPOSES[purpose] === driver));
}
