import { InputError } from '../core/input-error.js';
import { deferralOf } from '../tfjs/deferral.js';
import { currentEngine, isSupportedEngine, whenEngineLoads } from '../tfjs/engine-watch.js';
import { Saver } from './saver.js';

export const DEFAULT_RECOMPUTE = 0.1;

export interface SaveMemoryOptions {
  /** The extra work that may be spent on making tensors again in place of keeping them: 0.1 is 10%. 0 only frees early. */
  recompute?: number;
}

export interface MemorySaver {
  /** From here on, every kernel runs as it is called. */
  stop(): void;
}

/** Starts the thread's one saver, now or when TF.js loads. Where it runs already, this only changes the given options. */
export function saveMemory(options: SaveMemoryOptions = {}): MemorySaver {
  return startSaver(options, []);
}

/** `packages` are the exports of those of TF.js's packages that have loaded, where the platform can tell. */
export function startSaver({ recompute }: SaveMemoryOptions, packages: object[]): MemorySaver {
  if (recompute !== undefined && !(typeof recompute === 'number' && recompute >= 0 && recompute <= 1)) {
    throw new InputError(`recompute must be a share from 0 to 1, such as 0.1 for 10%, and is ${String(recompute)}`);
  }
  const stopWaiting = whenEngineLoads((engine) => {
    const { saver } = deferralOf(engine);
    if (saver) saver.recompute = recompute ?? saver.recompute;
    else if (isSupportedEngine(engine)) new Saver(engine, recompute ?? DEFAULT_RECOMPUTE, packages);
    else console.warn('tfjs-memlab: this version of TF.js is too old for the memory saver, so it runs without.');
  });
  return {
    stop() {
      stopWaiting();
      const engine = currentEngine();
      if (engine) deferralOf(engine).saver?.stop();
    },
  };
}
