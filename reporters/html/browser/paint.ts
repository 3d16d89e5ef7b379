// The stylesheet's colours and patterns, for a canvas.
import type { Category } from '../../../src/core/categories.js';

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function canvasFont(pixels: number, weight = 400): string {
  return `${weight} ${pixels}px system-ui, sans-serif`;
}

export function categoryFill(category: Category): CanvasPattern | string {
  const size = Math.round(8 * devicePixelRatio);
  const tile = Object.assign(document.createElement('canvas'), { width: size, height: size });
  const pen = tile.getContext('2d');
  if (!pen) return colour(category);
  pen.fillStyle = colour(category);
  pen.fillRect(0, 0, size, size);
  pen.scale(size / 8, size / 8);
  pen.fillStyle = colour('hatch');
  pen.strokeStyle = colour('hatch');
  if (category === 'gradient') pen.stroke(new Path2D('M0 8L8 0'));
  if (category === 'anonymous') pen.stroke(new Path2D('M0 0L8 8'));
  if (category === 'optimizer') pen.fill(new Path2D('M1 1h2v2h-2zM5 5h2v2h-2z'));
  return pen.createPattern(tile, 'repeat') ?? colour(category);
}
