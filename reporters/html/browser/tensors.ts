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
  /** The line was carried over from a like call, for some of these at least. */
  inferred: boolean;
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
  const tensors = rows.flatMap(([nameId, category, role, inferred, ...textIds], at): Tensors | [] => {
    const [count = 0, bytes = 0] = [counts[at], sizes[at]];
    if (count === 0 && bytes === 0) return [];
    const [name = '', shape = '', dtype = '', layer = '', site = '', device = '', owner = ''] = [
      nameId,
      ...textIds,
    ].map((id) => texts[id]);
    return { name, category, role, shape, dtype, layer, site, inferred: inferred === 1, device, owner, count, bytes };
  });
  return tensors.sort((a, b) => b.bytes - a.bytes);
}

export function tensorsAtPoint(data: PageData, point: PagePoint): Tensors[] {
  return sumTensors(
    data,
    data.timeline.slice(0, data.timeline.indexOf(point) + 1).map(({ changes }) => changes),
  );
}

/** What `after` has more or less of than `before`, with the largest change first. */
export function changesBetween(before: Tensors[], after: Tensors[]): Tensors[] {
  const changes = new Map<string, Tensors>();
  const add = ({ count, bytes, inferred, ...fields }: Tensors, sign: number): void => {
    const key = JSON.stringify(fields);
    const change = changes.get(key) ?? { ...fields, inferred, count: 0, bytes: 0 };
    changes.set(key, { ...change, count: change.count + sign * count, bytes: change.bytes + sign * bytes });
  };
  for (const row of after) add(row, 1);
  for (const row of before) add(row, -1);
  return [...changes.values()]
    .filter(({ count, bytes }) => count !== 0 || bytes !== 0)
    .sort((a, b) => Math.abs(b.bytes) - Math.abs(a.bytes));
}

export function compareTimes(a: PagePoint, b: PagePoint): number {
  return a.step - b.step || a.timeMs - b.timeMs;
}

/** `12.22 s`, `00:41:07`, `20 d 08:00:00`. */
function elapsed(ms: number): string {
  if (ms < 600_000) return `${(ms / 1000).toFixed(2)} s`;
  const days = Math.floor(ms / 86_400_000);
  return `${days > 0 ? `${days} d ` : ''}${new Date(ms % 86_400_000).toISOString().slice(11, 19)}`;
}

export function pointName({ kind, step, timeMs, failedStep }: PagePoint): string {
  if (failedStep) return `in step ${failedStep}, which ran out of memory`;
  return kind === 'sample' ? `${elapsed(timeMs)} into the run` : `step ${step}`;
}
