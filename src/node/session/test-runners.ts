// Follows a program into a test runner: into the `vm` contexts that its tests run in, and to the end of each test file.
import { syncBuiltinESMExports } from 'node:module';
import vm from 'node:vm';
import { attempt } from '../../probes/attempt.js';
import { whenEngineLoads } from '../../tfjs/engine-watch.js';
import { mainRealm, type Realm, realRequire } from '../load.js';

const JEST_RUNTIME = /[\\/]jest-runtime[\\/]build[\\/]index\.js$/;
/** On the main realm, because each test file of a Vitest worker may have a realm and a copy of this module. */
const END_OF_VITEST_FILE = Symbol.for('tfjs-memlab.endOfVitestFile');

interface JestRuntime {
  teardown(): unknown;
}

interface VitestWorker {
  onCleanup?(listener: () => void): void;
}

/** Calls `found` whenever TF.js loads in a `vm` context that is made from now on. Returns a function that stops it. */
export function watchSandboxes(found: (realm: Realm) => void): () => void {
  const { createContext } = vm;
  const watching: typeof createContext = (...args) => {
    const context = createContext(...args);
    // A frozen context refuses the setter, but TF.js cannot load there either.
    attempt(() => {
      const realm: Realm = vm.runInContext('this', context);
      whenEngineLoads(() => found(realm), realm);
    });
    return context;
  };
  vm.createContext = watching;
  syncBuiltinESMExports();
  return () => {
    if (vm.createContext === watching) vm.createContext = createContext;
  };
}

/** Jest tears a runtime down after its file's last `afterAll`, and before the worker reports the result. */
function beforeJestTeardown(end: () => void): void {
  const { cache } = realRequire(import.meta.url);
  for (const file of Object.keys(cache).filter((name) => JEST_RUNTIME.test(name))) {
    const runtime: JestRuntime = cache[file]?.exports.default.prototype;
    const { teardown } = runtime;
    runtime.teardown = function (): unknown {
      runtime.teardown = teardown;
      end();
      return teardown.call(this);
    };
  }
}

/** Vitest waits for its clean-ups before it ends a worker. A `vm` pool runs many files first, so each ends the last. */
function beforeVitestCleanup(worker: VitestWorker, end: () => void): void {
  const slot: { end?: () => void } = Reflect.get(mainRealm, END_OF_VITEST_FILE) ?? {};
  Object.defineProperty(mainRealm, END_OF_VITEST_FILE, { value: slot, configurable: true });
  slot.end?.();
  slot.end = end;
  worker.onCleanup?.(end);
}

/**
 * Calls `end` when the test file that is running is over, if one is. Runners kill their workers or terminate their
 * threads, so an `exit` handler would never write the last records.
 */
export function whenTestFileEnds(end: () => void): void {
  const vitest: VitestWorker | undefined = Reflect.get(globalThis, '__vitest_worker__');
  if (vitest) beforeVitestCleanup(vitest, end);
  else if (globalThis !== mainRealm) beforeJestTeardown(end);
}
