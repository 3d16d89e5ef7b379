// The arithmetic of zooming along one axis.

export type Range = [min: number, max: number];

/** Slides `range` back inside `whole` and keeps its width, so that zooming out undoes zooming in. Null for all of it. */
export function within([min, max]: Range, [first, last]: Range): Range | null {
  // Halving and doubling leave rounding errors.
  if (max - min >= (last - first) * (1 - 1e-9)) return null;
  const shift = Math.max(0, first - min) - Math.max(0, max - last);
  return [min + shift, max + shift];
}

/** Scales `range` by `factor`. `anchor` stays where it is on the screen. */
export function scaled([min, max]: Range, factor: number, anchor: number): Range {
  return [anchor - (anchor - min) * factor, anchor + (max - anchor) * factor];
}

/** The range in which two fingers, moved from `from` to `to`, are still on the same values. Places run from 0 to 1. */
export function pinched([min, max]: Range, from: Range, to: Range): Range {
  const spread = ([left, right]: Range): number => Math.max(0.02, right - left);
  const width = ((max - min) * spread(from)) / spread(to);
  const start = min + ((max - min) * (from[0] + from[1])) / 2 - (width * (to[0] + to[1])) / 2;
  return [start, start + width];
}
