import type { Site } from '../core/source-lines.js';
import type { Patches } from '../tfjs/patches.js';
import type { Tracker } from '../tracker/tracker.js';
import { areMadeUp } from './made-up-values.js';

/** A stack is slow to read, and a loop's reads come from the same few lines. */
const MAX_STACKS = 200;

/** Tells of each read of made-up values that the program asked for. TF.js's own reads of a loss have no such line. */
export function watchReads({ engine, host }: Tracker, patches: Patches, onRead: (site: Site) => void): void {
  let stacks = 0;
  const callerOf = (): Site | undefined => {
    const frames = stacks++ < MAX_STACKS ? host.captureFrames() : [];
    return frames.find(({ owner }) => owner === 'user') ?? frames.find(({ owner }) => owner === 'dependency');
  };
  for (const method of ['read', 'readSync'] as const) {
    patches.wrap(engine, method, (_engine, [dataId]) => {
      const backend = engine.state.tensorInfo.get(dataId as object)?.backend as
        | Pick<typeof engine, 'readSync'>
        | undefined;
      const caller = backend && stacks < MAX_STACKS && areMadeUp(backend.readSync(dataId as object)) && callerOf();
      if (caller) onRead({ file: caller.file, line: caller.line });
      return undefined;
    });
  }
}
