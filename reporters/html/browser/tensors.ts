import type { Category, Role } from '../../../src/core/categories.js';
import type { PageData, PagePoint, RowAmounts } from '../page-data.js';

export interface Tensors {
  name: string;
  category: Category;
  role: Role;
  shape: string;
  dtype: string;
  layer: string;
  site: string;
  device: string;
  owner: string;
  count: number;
  bytes: number;
}

/** The rows that `amounts` add up to, largest first. */
export function sumTensors({ rows, texts }: PageData, amounts: RowAmounts[]): Tensors[] {
  const [counts, sizes] = [new Float64Array(rows.length), new Float64Array(rows.length)];
  for (const list of amounts) {
    for (let at = 0; at < list.length; at += 3) {
      const row = list[at] ?? 0;
      counts[row] = (counts[row] ?? 0) + (list[at + 1] ?? 0);
      sizes[row] = (sizes[row] ?? 0) + (list[at + 2] ?? 0);
    }
  }
  const tensors = rows.flatMap(([nameId, category, role, ...textIds], at): Tensors | [] => {
    const [count = 0, bytes = 0] = [counts[at], sizes[at]];
    if (count === 0 && bytes === 0) return [];
    const [name = '', shape = '', dtype = '', layer = '', site = '', device = '', owner = ''] = [
      nameId,
      ...textIds,
    ].map((id) => texts[id]);
    return { name, category, role, shape, dtype, layer, site, device, owner, count, bytes };
  });
  return tensors.sort((a, b) => b.bytes - a.bytes);
}

export function tensorsAtPoint(data: PageData, at: number): Tensors[] {
  return sumTensors(
    data,
    data.timeline.slice(0, at + 1).map(({ changes }) => changes),
  );
}

export function pointName({ kind, step, timeMs }: PagePoint): string {
  return kind === 'sample' ? `${(timeMs / 1000).toFixed(2)} s into the run` : `step ${step}`;
}
