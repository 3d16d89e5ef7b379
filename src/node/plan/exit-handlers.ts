// Trainers save their weights from 'exit' and signal handlers. In a dry run those weights are made up.
import { constants } from 'node:os';

const ENDING_SIGNALS = new Set<unknown>(
  Object.keys(constants.signals).filter((name) => !/CHLD|CONT|PIPE|URG|WINCH|XFSZ/.test(name)),
);

/**
 * Once `hasTensors` holds, no handler that is added from here on runs at the process's end. `atExit` runs last in their
 * place, and is told whether there were any.
 */
export function skipLastHandlers(hasTensors: () => boolean, atExit: (wereSkipped: boolean) => void): void {
  const { emit, reallyExit } = process as unknown as Record<'emit' | 'reallyExit', (...args: unknown[]) => boolean>;
  const ours = new Set(process.listeners('exit'));
  const hooked = (event: unknown, ...args: unknown[]): boolean => {
    if (hasTensors() && ENDING_SIGNALS.has(event)) {
      return process.removeAllListeners(event as string).kill(process.pid, event as string);
    }
    if (!hasTensors() || event !== 'exit') return emit.call(process, event, ...args);
    const theirs = process.listeners('exit').filter((listener) => !ours.has(listener));
    for (const listener of theirs) process.off('exit', listener);
    emit.call(process, event, ...args);
    // Packages such as signal-exit wrap `emit`, and run their handlers when it returns.
    const isWrapped = (process.emit as unknown) !== hooked;
    atExit(theirs.length > 0);
    // After a failure, Node has yet to print the error.
    return isWrapped && !process.exitCode ? reallyExit.call(process, 0) : true;
  };
  Reflect.set(process, 'emit', hooked);
}
