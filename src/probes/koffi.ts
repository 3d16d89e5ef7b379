import { createRequire } from 'node:module';

export type Koffi = typeof import('koffi');

/** The library for native calls. It is optional, and loaded on first use since most programs have no need of it. */
export function loadKoffi(): Koffi | null {
  try {
    return createRequire(import.meta.url)('koffi') as Koffi;
  } catch {
    return null;
  }
}
