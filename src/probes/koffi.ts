import { createRequire } from 'node:module';
import { attempt } from './attempt.js';

export type Koffi = typeof import('koffi');

/** The library for native calls. It is optional, and loaded on first use since only native TensorFlow needs it. */
export function loadKoffi(): Koffi | null {
  return attempt(() => createRequire(import.meta.url)('koffi') as Koffi);
}
