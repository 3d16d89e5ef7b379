import type { Engine } from './types.js';

const ENGINE_GLOBAL = '_tfengine';

/** The program's engine, where it has loaded TF.js. Every copy of TF.js under one global object shares one. */
export function currentEngine(realm: object = globalThis): Engine | null {
  return (Reflect.get(realm, ENGINE_GLOBAL) as Engine | undefined) ?? null;
}

/** Calls `found` with the engine, now or when TF.js loads. Returns a function that calls the wait off. */
export function whenEngineLoads(found: (engine: Engine) => void, realm: object = globalThis): () => void {
  const engine = currentEngine(realm);
  if (engine) {
    found(engine);
    return () => {};
  }
  let isWanted = true;
  const earlierWait = Object.getOwnPropertyDescriptor(realm, ENGINE_GLOBAL)?.set;
  Object.defineProperty(realm, ENGINE_GLOBAL, {
    configurable: true,
    get: () => undefined,
    set(value: Engine) {
      Object.defineProperty(realm, ENGINE_GLOBAL, { value, writable: true, enumerable: true, configurable: true });
      earlierWait?.(value);
      if (isWanted) found(value);
    },
  });
  return () => {
    isWanted = false;
  };
}

export function isSupportedEngine(engine: Engine): boolean {
  const needed = ['trackTensor', 'disposeTensor', 'runKernelFunc', 'makeTensorFromDataId', 'incRef'];
  return needed.every((method) => typeof Reflect.get(engine, method) === 'function');
}
