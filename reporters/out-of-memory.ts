import type { Profile } from '../src/core/profile.js';

/** The post-mortem, or nothing for a run that did not run out of memory. */
export function renderOutOfMemory({ outOfMemory }: Profile): string {
  return outOfMemory ? `Out of memory: ${outOfMemory.cause}\n` : '';
}

/** What stands around the tensors: the card, the pool and the host's limits. */
export function renderSurroundings(_profile: Profile): string {
  return '';
}
