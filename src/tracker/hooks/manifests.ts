// A library such as face-api keeps its weights as plain tensors, in no model of TF.js's. Only their manifest names them.
import { isTensor } from '../../tfjs/types.js';
import type { HookParts } from './parts.js';

type Load = (this: unknown, ...args: unknown[]) => Promise<unknown>;

interface Io {
  loadWeights: Load;
  decodeWeightsStream: Load;
  weightsLoaderFactory(...args: unknown[]): Load;
}

function labelWeights(weights: unknown, { patches, lifetimes }: HookParts): void {
  patches.runSynced(() => {
    for (const [name, tensor] of Object.entries(weights ?? {})) {
      const layer = /^(.+)[/.][^/.]+$/.exec(name)?.[1] ?? null;
      if (isTensor(tensor)) lifetimes.label(tensor, { category: 'parameter', role: 'frozen', name, layer });
    }
  });
}

/** TF.js's own calls between these functions do not go through `io`, so each needs its hook. */
function hookIo(io: Io, parts: HookParts): void {
  const { patches } = parts;
  const labelling = (load: Load): Load =>
    function (...args) {
      return load.apply(this, args).then((weights) => {
        labelWeights(weights, parts);
        return weights;
      });
    };
  patches.wrap(io, 'decodeWeights', () => (weights) => labelWeights(weights, parts));
  patches.replace(io, 'loadWeights', labelling);
  if ('decodeWeightsStream' in io) patches.replace(io, 'decodeWeightsStream', labelling);
  patches.replace(io, 'weightsLoaderFactory', (makeLoader) => {
    return (...args) => labelling(makeLoader(...args));
  });
}

/** Hooks the `io` of each loaded package. A copy of TF.js in a bundle is out of reach. */
export function hookManifests(parts: HookParts): void {
  const { engine, host, patches } = parts;
  const hooked = new WeakSet<object>();
  const search = (): undefined => {
    for (const exports of host.loadedPackages()) {
      const io: Io | undefined = Object.hasOwn(exports, 'io') ? Reflect.get(exports, 'io') : undefined;
      if (!io || hooked.has(io) || !Object.getOwnPropertyDescriptor(io, 'loadWeights')?.writable) continue;
      hooked.add(io);
      hookIo(io, parts);
    }
  };
  // A program's first tensors may be its weights. By the time that a backend registers, its package has exported `io`.
  patches.wrap(engine, 'registerBackend', search);
  search();
}
