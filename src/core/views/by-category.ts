import { CATEGORIES, type Category, ROLES, type Role } from '../categories.js';
import { bytesOf, type Snapshot, type TensorRow, tensorsOf } from '../snapshot.js';
import { shareOf } from '../units.js';

export interface CategoryFigures {
  tensors: number;
  bytes: number;
  /** Of the snapshot's tensors, from 0 to 1. */
  share: number;
}

export interface CategoryView {
  categories: (CategoryFigures & { category: Category; roles: (CategoryFigures & { role: Role })[] })[];
  total: CategoryFigures;
}

export function categoryView(snapshot: Snapshot): CategoryView {
  const all = tensorsOf(snapshot);
  const totalBytes = bytesOf(all);
  const figuresOf = (rows: TensorRow[]): CategoryFigures => ({
    tensors: rows.reduce((sum, { count }) => sum + count, 0),
    bytes: bytesOf(rows),
    share: shareOf(bytesOf(rows), totalBytes),
  });
  const categories = CATEGORIES.map((category) => {
    const rows = all.filter((row) => row.category === category);
    const roles = ROLES.map((role) => ({ role, ...figuresOf(rows.filter((row) => row.role === role)) }));
    return { category, ...figuresOf(rows), roles: roles.filter(({ tensors }) => tensors > 0) };
  });
  return { categories, total: figuresOf(all) };
}
