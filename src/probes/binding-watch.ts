import { readFileSync, realpathSync } from 'node:fs';
import { attempt } from './attempt.js';

const BINDING = 'tfjs_binding.node';
const WATCHER = Symbol.for('tfjs-memlab.bindingWatcher');

/** The tfjs-node binding that this process has loaded. Null where there is none, or more than one. */
export function loadedBinding(): string | null {
  const maps = attempt(() => readFileSync('/proc/self/maps', 'utf8')) ?? '';
  const lines = maps.split('\n').filter((line) => line.endsWith(`/${BINDING}`));
  const [file, another] = new Set(lines.map((line) => line.slice(line.indexOf('/'))));
  return another === undefined ? (file ?? null) : null;
}

/** Calls back just before the binding loads, since loading it is what makes TensorFlow take the card. */
export function beforeBindingLoads(callback: (binding: string) => void): void {
  const { dlopen } = process;
  // Each of a test runner's files has a probe, and a chain of watchers would keep all their realms alive.
  if (WATCHER in dlopen || loadedBinding()) return;
  function watching(...args: Parameters<typeof dlopen>): void {
    if (String(args[1]).endsWith(BINDING)) {
      if (process.dlopen === watching) process.dlopen = dlopen;
      attempt(() => callback(realpathSync(args[1])));
    }
    dlopen.apply(process, args);
  }
  process.dlopen = Object.assign(watching, { [WATCHER]: true });
}
