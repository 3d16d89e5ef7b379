import type { Engine } from './tfjs-types.js';

const ENGINE_GLOBAL = '_tfengine';

/** The program's engine, where it has loaded TF.js. Every copy of TF.js in a thread shares one. */
export function currentEngine(): Engine | null {
  return (Reflect.get(globalThis, ENGINE_GLOBAL) as Engine | undefined) ?? null;
}

/** Calls `found` with the engine, now or when TF.js loads. Returns a function that calls the wait off. */
export function whenEngineLoads(found: (engine: Engine) => void): () => void {
  const engine = currentEngine();
  if (engine) {
    found(engine);
    return () => {};
  }
  let isWanted = true;
  const earlierWait = Object.getOwnPropertyDescriptor(globalThis, ENGINE_GLOBAL)?.set;
  Object.defineProperty(globalThis, ENGINE_GLOBAL, {
    configurable: true,
    get: () => undefined,
    set(value: Engine) {
      Object.defineProperty(globalThis, ENGINE_GLOBAL, { value, writable: true, enumerable: true, configurable: true });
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
