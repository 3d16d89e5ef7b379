import type { ReadingDepth } from '../core/probe.js';

export type Gauges = Record<string, number>;

/**
 * Adds its gauges to a reading. docs/gap.md lists them all. Returns the time until which its figures stand, so
 * that the caller need not ask again, or 0 if they may change at once.
 */
export type GaugeReader = (reading: Gauges, depth: ReadingDepth, heldBytes: number) => number;

/** Copies the figures that are known. */
export function setKnown(reading: Gauges, prefix: string, figures: Record<string, number | null>): void {
  for (const name in figures) {
    const value = figures[name];
    if (typeof value === 'number') reading[prefix + name] = value;
  }
}
