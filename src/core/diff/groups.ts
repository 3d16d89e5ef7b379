import type { Candidate } from './candidates.js';
import type { BeforeAfter } from './diff.js';
import { LACKING, type Trait } from './traits.js';

export type Sides = BeforeAfter<Candidate[]>;
const END = -1;

/**
 * Calls `visit` with each group of candidates that agree in all `traits` and come from both sides.
 * It hashes into typed arrays, since a Map with a key string for each row spends most of its time collecting them.
 */
export function forEachGroup({ before, after }: Sides, traits: Trait[], visit: (group: Sides) => void): void {
  const candidates = before.concat(after);
  const width = traits.length;
  const values = new Int32Array(candidates.length * width);
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * before.length + 1))).fill(END);
  /** Links each candidate to the one that joined its group before it. A slot holds the latest. */
  const earlier = new Int32Array(candidates.length);

  const agree = (a: number, b: number): boolean => {
    for (let at = 0; at < width; at++) if (values[a * width + at] !== values[b * width + at]) return false;
    return true;
  };
  const join = (candidate: Candidate, index: number): void => {
    let hash = 0;
    for (let at = 0; at < width; at++) {
      const value = traits[at]?.(candidate) ?? LACKING;
      if (value === LACKING) return;
      values[index * width + at] = value;
      hash = Math.imul(hash ^ value, 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    for (let slot = hash & (slots.length - 1); ; slot = (slot + 1) & (slots.length - 1)) {
      const latest = slots[slot] ?? END;
      if (latest !== END && !agree(latest, index)) continue;
      if (latest === END && index >= before.length) return;
      earlier[index] = latest;
      slots[slot] = index;
      return;
    }
  };
  candidates.forEach(join);

  for (const latest of slots) {
    if (latest < before.length) continue;
    const group: Sides = { before: [], after: [] };
    for (let index = latest; index !== END; index = earlier[index] ?? END) {
      (index < before.length ? group.before : group.after).push(candidates[index] as Candidate);
    }
    visit(group);
  }
}
