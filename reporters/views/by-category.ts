import type { Profile } from '../../src/core/profile.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import type { CategoryFigures, CategoryView } from '../../src/core/views/by-category.js';
import { columnLines } from '../text/columns.js';
import { paragraphs, shareCell, sizeCell, titleLine } from './shared.js';

function cells(name: string, { tensors, bytes, share }: CategoryFigures): string[] {
  return [name, String(tensors), sizeCell(bytes), shareCell(share)];
}

export function renderByCategory({ source }: Profile, snapshot: Snapshot, { categories, total }: CategoryView): string {
  const rows = categories.flatMap((figures) => [
    cells(figures.category, figures),
    ...figures.roles.map((inRole) => cells(`  ${inRole.role}`, inRole)),
  ]);
  return paragraphs(
    [titleLine('category', snapshot, total.bytes)],
    columnLines([['Category', 'Tensors', 'Memory', 'Share'], ...rows, cells('Total', total)]),
    source === 'pytorch_memlab' ? ['The categories are inferred from names and shapes.'] : [],
  );
}
