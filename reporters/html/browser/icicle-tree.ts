import { type CategoryBytes, noBytes } from '../../../src/core/categories.js';
import { groupsOfLayers } from '../../../src/core/views/layer-groups.js';
import type { Tensors } from './tensors.js';

export type Grouping = 'layer' | 'line';

export interface Branch {
  name: string;
  parent: Branch | null;
  /** By name. The rows come largest first, but their sums need not. */
  children: Map<string, Branch>;
  bytes: number;
  categories: CategoryBytes;
}

function newBranch(name: string, parent: Branch | null): Branch {
  return { name, parent, children: new Map(), bytes: 0, categories: noBytes() };
}

function pathsBy(grouping: Grouping, tensors: Tensors[]): (row: Tensors) => string[] {
  if (grouping === 'line') {
    return ({ site, layer }) => [
      ...(site === '' ? ['(no line)'] : [site.replace(/:\d+$/, ''), site]),
      ...(layer === '' ? [] : [layer]),
    ];
  }
  const groups = groupsOfLayers(new Set(tensors.flatMap(({ layer }) => layer || [])));
  return ({ layer }) => (layer === '' ? ['(no layer)'] : [...new Set([...(groups.get(layer) ?? []), layer])]);
}

export function icicleTree(tensors: Tensors[], grouping: Grouping): Branch {
  const root = newBranch('All tensors', null);
  const pathOf = pathsBy(grouping, tensors);
  for (const row of tensors) {
    if (row.bytes === 0) continue;
    let leaf = root;
    for (const name of [...pathOf(row), `${row.name} ${row.shape}`]) {
      const child = leaf.children.get(name) ?? newBranch(name, leaf);
      leaf.children.set(name, child);
      leaf = child;
    }
    for (let branch: Branch | null = leaf; branch; branch = branch.parent) {
      branch.bytes += row.bytes;
      branch.categories[row.category] += row.bytes;
    }
  }
  return root;
}
