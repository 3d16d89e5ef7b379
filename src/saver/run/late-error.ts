import { formatShape } from '../../core/snapshot.js';
import { MIB } from '../../core/units.js';
import type { Call } from '../record/graph.js';

/** A stack takes some 20 µs to note, which is lost in the time of a kernel that reads or makes this much. */
const MIN_TRACED_BYTES = MIB;
/** The program's own frame lies this deep under a layer's op. */
const FRAMES = 48;

export function traceIfLarge(bytes: number): Error | null {
  if (bytes < MIN_TRACED_BYTES) return null;
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = FRAMES;
  const trace = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return trace;
}

/** Has an error's stack say which call it came from. The message stays as it is, since programs match on it. */
export function tellOrigin(error: unknown, { kernel, shapes, trace }: Call): void {
  if (!(typeof error === 'object' && error && 'stack' in error)) return;
  const call = `${kernel.kernelName} of ${shapes.map(formatShape).join(', ') || 'no input'}`;
  const frames = trace?.stack?.split('\n').filter((line) => line !== 'Error') ?? [];
  const heading = `The memory saver had put this kernel off: ${call}${frames.length > 0 ? ', called' : '.'}`;
  Reflect.set(error, 'stack', [error.stack, heading, ...frames].join('\n'));
}
