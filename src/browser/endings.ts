// Nothing that is sent while a page or a worker is being torn down arrives, so each way to end one is met beforehand.
import { waitForDriver } from './host/driven-heap.js';
import { globals } from './host/globals.js';
import type { Send } from './protocol.js';

/** Runs `before` ahead of each call of a method of the browser's. It says whether the method itself is still to run. */
function intercept(target: object | undefined, name: string, before: () => boolean): void {
  const method = target && Reflect.get(target, name);
  if (typeof method !== 'function') return;
  const apply: ProxyHandler<typeof method>['apply'] = (...call) => (before() ? Reflect.apply(...call) : undefined);
  Reflect.set(target as object, name, new Proxy(method, { apply }));
}

/** `checkpoint` has this page's or worker's own tracker write all that it knows. */
export function watchEndings(send: Send, checkpoint: () => void): void {
  const checkpointWorkers = (): boolean => {
    send('checkpoint-workers');
    waitForDriver();
    return true;
  };
  const checkpointAll = (): boolean => {
    checkpoint();
    return checkpointWorkers();
  };
  intercept(globals.Worker?.prototype, 'terminate', checkpointWorkers);
  if (!globals.document) {
    intercept(globals, 'close', checkpointAll);
    return;
  }
  globals.addEventListener('beforeunload', checkpointAll);
  // A frame that is taken out of its page has no `beforeunload`.
  if (globals.top !== globals) {
    globals.addEventListener('pagehide', checkpointAll);
    return;
  }
  // The browser ignores this call in a tab that no script opened, and would cut a worker's capture short.
  intercept(globals, 'close', () => {
    send('close');
    return false;
  });
}
