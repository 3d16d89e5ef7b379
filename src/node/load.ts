// Loads the profiler's bundles on demand, so that a program that is not being profiled never pays for them.
//
// Jest and some of Vitest's pools run a test in a `vm` context, a realm with its own globals, its own TF.js, and
// stand-ins for `process`, `require` and the timers. A bundle is therefore compiled in the program's realm, where it
// sees the program's TF.js, and is handed Node's real `process`, `require` and timers.
import { createRequire } from 'node:module';
import { compileFunction, runInThisContext } from 'node:vm';
import { BUNDLES } from './package-paths.js';

/** The global object of a thread or of a `vm` context. */
export type Realm = typeof globalThis;

interface RealmState {
  /** The exports of each bundle, by its file. */
  bundles: Map<string, unknown>;
  /** A copy, since the program may go on to put mocks in place of its functions. */
  fs: typeof import('node:fs');
  /** The `require.cache` that the program's own modules are in, where that is known. */
  modules: NodeJS.Dict<NodeJS.Module>;
}

export const mainRealm: Realm = runInThisContext('globalThis');
const { getBuiltinModule } = mainRealm.process;

/** What a sandbox may lack or fake. They are taken at import, before a test can turn on fake timers. */
const NODE_GLOBALS = [
  ...['process', 'Buffer', 'URL', 'TextEncoder', 'TextDecoder', 'structuredClone'],
  ...['Date', 'performance', 'setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'],
];
const nodeGlobals = NODE_GLOBALS.map((name): unknown => Reflect.get(mainRealm, name));

/** Global, because each entry point and each bundle has its own copy of this module. */
const STATE = Symbol.for('tfjs-memlab.bundles');

/** Node's own `require`, whatever a test runner has put in its place. */
export function realRequire(from: string): NodeJS.Require {
  return getBuiltinModule('node:module').createRequire(from);
}

function stateOf(realm: Realm): RealmState {
  if (!Reflect.get(realm, STATE)) {
    const isMain = realm === mainRealm;
    const modules = isMain ? realRequire(import.meta.url).cache : {};
    const fs = isMain ? { ...getBuiltinModule('node:fs') } : stateOf(mainRealm).fs;
    const value: RealmState = { bundles: new Map(), fs, modules };
    Object.defineProperty(realm, STATE, { value, configurable: true });
  }
  return Reflect.get(realm, STATE);
}

function evaluate(file: string, realm: Realm): unknown {
  const { fs } = stateOf(realm);
  const source = fs.readFileSync(file, 'utf8');
  const parameters = ['module', 'require', '__filename', ...NODE_GLOBALS];
  // `vm` cannot compile for a context that it is not handed, and code inside one knows only its global object.
  const run =
    realm === mainRealm
      ? compileFunction(source, parameters, { filename: file })
      : new realm.Function(...parameters, `${source}\n//# sourceURL=${encodeURI(file)}`);
  const require = realRequire(file);
  const module = { exports: {} };
  run(module, (id: string) => (id === 'node:fs' ? fs : require(id)), file, ...nodeGlobals);
  return module.exports;
}

/** Returns a bundle's exports. The caller names their type, since the bundles are made of the folders above this file. */
export function load<Exports>(file: string, realm: Realm = globalThis): Exports {
  const { bundles } = stateOf(realm);
  if (!bundles.has(file)) bundles.set(file, evaluate(file, realm));
  return bundles.get(file) as Exports;
}

/** For the entry points. The program's own loader has loaded them, so their `require` knows the program's modules. */
export function loadProfiler<Exports>(): Exports {
  stateOf(globalThis).modules = createRequire(import.meta.url).cache;
  return load(BUNDLES.profiler);
}

/** The CommonJS modules that the program has loaded, by file. */
export function programModules(): RealmState['modules'] {
  return stateOf(globalThis).modules;
}
