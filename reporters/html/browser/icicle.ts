import { CATEGORIES } from '../../../src/core/categories.js';
import { formatBytes, formatShare } from '../../../src/core/units.js';
import { element } from './dom.js';
import type { Branch } from './icicle-tree.js';

interface Cell {
  branch: Branch;
  depth: number;
  /** From 0 to 1. */
  left: number;
  width: number;
}

const ROW_HEIGHT = 36;
/** What is narrower or deeper than these appears on zooming in. */
const [MIN_WIDTH, MAX_DEPTH] = [0.003, 7];

function cellsBelow(cell: Cell, levelsLeft: number): Cell[] {
  const cells = [cell];
  if (levelsLeft === 0) return cells;
  let { left } = cell;
  for (const branch of [...cell.branch.children.values()].sort((a, b) => b.bytes - a.bytes)) {
    const width = (cell.width * branch.bytes) / cell.branch.bytes;
    if (width < MIN_WIDTH) break;
    cells.push(...cellsBelow({ branch, depth: cell.depth + 1, left, width }, levelsLeft - 1));
    left += width;
  }
  return cells;
}

function shortName({ name, parent }: Branch): string {
  return parent && name.startsWith(`${parent.name}/`) ? name.slice(parent.name.length + 1) : name;
}

/** Each cell is as wide as its share of the one above it. One Tab stop, with the arrow keys inside. */
export class Icicle {
  readonly element = element('div', { class: 'icicle', role: 'group', 'aria-label': 'Icicle of the tensors' });
  readonly caption = element('p', { class: 'read-out' });
  #buttons = new Map<Cell, HTMLButtonElement>();
  /** The branches from under the root down to the one that is zoomed to. */
  #zoomPath: string[] = [];

  /** Shows newer figures, zoomed in as before as far as the same branches exist. */
  update(root: Branch): void {
    const focused = [...this.#buttons].find(([, button]) => button === document.activeElement)?.[0];
    this.show(this.#zoomPath.reduce((branch, name) => branch.children.get(name) ?? branch, root));
    const isFocused = ({ branch, depth }: Cell): boolean =>
      branch.name === focused?.branch.name && depth === focused.depth;
    const cell = [...this.#buttons.keys()].find(isFocused);
    if (cell) this.#moveTo(cell, true);
  }

  /** Draws `top` across the whole width, under the branches that it lies in. */
  show(top: Branch): void {
    const above: Branch[] = [];
    for (let branch = top.parent; branch; branch = branch.parent) above.unshift(branch);
    const wide = (branch: Branch, depth: number): Cell => ({ branch, depth, left: 0, width: 1 });
    const topCell = wide(top, above.length);
    const cells = [...above.map(wide), ...cellsBelow(topCell, MAX_DEPTH)];
    this.#zoomPath = [...above, top].slice(1).map(({ name }) => name);
    const hadFocus = this.element.contains(document.activeElement);
    this.#buttons = new Map(cells.map((cell) => [cell, this.#button(cell, (above[0] ?? top).bytes)]));
    this.element.style.height = `${ROW_HEIGHT * (1 + Math.max(...cells.map(({ depth }) => depth)))}px`;
    this.element.replaceChildren(...this.#buttons.values());
    this.#moveTo(topCell, hadFocus);
  }

  #moveTo(cell: Cell, takesFocus: boolean): void {
    for (const [other, button] of this.#buttons) button.tabIndex = other === cell ? 0 : -1;
    const button = this.#buttons.get(cell);
    this.caption.textContent = button?.ariaLabel ?? '';
    if (takesFocus) button?.focus({ preventScroll: true });
  }

  #neighbour(cell: Cell, key: string): Cell | undefined {
    const cells = [...this.#buttons.keys()];
    const level = cells.filter(({ depth }) => depth === cell.depth);
    const neighbours: Record<string, Cell | undefined> = {
      ArrowLeft: level[level.indexOf(cell) - 1] ?? cell,
      ArrowRight: level[level.indexOf(cell) + 1] ?? cell,
      ArrowUp: cells.find(({ branch }) => branch === cell.branch.parent) ?? cell,
      ArrowDown: cells.find(({ branch }) => branch.parent === cell.branch) ?? cell,
    };
    return neighbours[key];
  }

  #button(cell: Cell, totalBytes: number): HTMLButtonElement {
    const { branch, depth, left, width } = cell;
    const { name, bytes, categories } = branch;
    const parts = CATEGORIES.filter((category) => categories[category] > 0);
    const size = `${formatBytes(bytes)}, ${formatShare(bytes, totalBytes)}`;
    const makeUp = parts.map((category) => `${category} ${formatBytes(categories[category])}`).join(', ');
    const description = `${name}: ${size}${makeUp && ` (${makeUp})`}`;
    const button = element(
      'button',
      { type: 'button', 'aria-label': description, title: description },
      element('span', {}, shortName(branch), ' ', element('small', {}, size)),
      element(
        'div',
        {},
        ...parts.map((category) => element('i', { class: category, style: `flex:${categories[category]}` })),
      ),
    );
    Object.assign(button.style, { top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    // Only a cell of one category takes its colour, so that a tint never stands for a mixture.
    button.style.setProperty('--tint', `var(--${parts.length === 1 ? parts[0] : 'anonymous'})`);
    button.addEventListener('click', () => this.show(branch));
    button.addEventListener('pointerenter', () => this.caption.replaceChildren(description));
    button.addEventListener('keydown', (event) => {
      const next = this.#neighbour(cell, event.key);
      if (!next || event.altKey) return;
      event.preventDefault();
      this.#moveTo(next, true);
    });
    return button;
  }
}
