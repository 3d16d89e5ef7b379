import type { Heap } from '../../tracker/host.js';
import { COLLECTOR } from '../protocol.js';

/** The driver ends every pause at once. None of the page's own tasks runs meanwhile. */
export function waitForDriver(): void {
  // biome-ignore lint/suspicious/noDebugger: this is how a script that never yields waits for the driver
  debugger;
}

/** The garbage collector of a browser that the driver started. */
export function drivenHeap(): Heap | undefined {
  const collect: (() => void) | undefined = Reflect.get(globalThis, COLLECTOR);
  // A pause ends the running job as far as WeakRefs go.
  return collect && { collect, releaseWeakTargets: waitForDriver, clearsWeakRefsEarly: true };
}
