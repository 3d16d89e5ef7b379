import { addListener } from '../activity/listener.js';
import { LoopSteps } from '../activity/loop-steps.js';
import type { HookParts } from './parts.js';

/** Gives a page's loop of bare ops its steps. */
export function hookLoops(parts: HookParts): void {
  const { engine, patches, listeners } = parts;
  const loops = new LoopSteps(parts);
  addListener(listeners, loops);
  patches.wrap(engine, 'readToGPU', () => void loops.downloaded());
  patches.wrap(globalThis, 'requestAnimationFrame', () => void loops.frameRequested());
}
