import { programModules } from './load.js';

const TFJS_MAIN = /[\\/]@tensorflow[\\/]tfjs(?:-core|-layers|-converter|-node|-node-gpu)?[\\/]dist[\\/][^\\/]+$/;

/** TF.js's packages are CommonJS, so they are in this cache however they were imported. */
export function loadedPackages(): object[] {
  const cache = programModules();
  return Object.keys(cache).flatMap((file) => (TFJS_MAIN.test(file) ? [Object(cache[file]?.exports)] : []));
}
