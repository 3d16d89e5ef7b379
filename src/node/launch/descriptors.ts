// Hands the program what our own parent gave us beyond the standard streams: open descriptors and an IPC channel.
import type { ChildProcess, SendHandle, Serializable, SerializationType } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { attempt } from '../../probes/attempt.js';

const FIRST_EXTRA = 3;

/** Node marks every descriptor close-on-exec as it starts, so the inherited ones are told from its own by their kind. */
function inheritedDescriptors(): number[] {
  const open = (attempt(() => readdirSync('/proc/self/fd')) ?? []).map((name) => ({
    fd: Number(name),
    target: attempt(() => readlinkSync(`/proc/self/fd/${name}`)),
  }));
  const isEventLoops = (target: string): boolean => {
    const ends = open.filter((other) => other.target === target);
    const isOwnPipe = target.startsWith('pipe:') && ends.length === 2 && ends.every(({ fd }) => fd >= FIRST_EXTRA);
    return isOwnPipe || target.startsWith('anon_inode:');
  };
  return open.filter(({ target }) => target !== null && !isEventLoops(target)).map(({ fd }) => fd);
}

/** Listed as the command loads, since it may open files and sockets of its own before it starts the program. */
const INHERITED = inheritedDescriptors();

/** The entries of `stdio` from descriptor 3 on. */
export function extraStdio(): ('ignore' | 'ipc' | number)[] {
  const channel = process.connected ? (process.channel as { fd?: number }).fd : undefined;
  const last = Math.max(channel ?? 0, ...INHERITED);
  const extra = Array.from({ length: last + 1 - FIRST_EXTRA }, (_, at) => at + FIRST_EXTRA).map((fd) => {
    if (fd === channel) return 'ipc';
    return INHERITED.includes(fd) ? fd : 'ignore';
  });
  return process.connected && !extra.includes('ipc') ? [...extra, 'ipc'] : extra;
}

/** How our parent encodes its messages. Node takes that out of `process.env`, and the kernel still has it. */
export function serialization(): SerializationType {
  const environ = process.connected ? attempt(() => readFileSync('/proc/self/environ', 'latin1')) : null;
  return environ?.includes('NODE_CHANNEL_SERIALIZATION_MODE=advanced') ? 'advanced' : 'json';
}

/** Our Node is reading the channel already, so its messages are passed along and not the descriptor itself. */
export function relayMessages(program: ChildProcess): void {
  if (!program.connected) return;
  // The other side may have gone, which its own 'disconnect' tells.
  const ignoreFailure = (): void => {};
  const down = (message: unknown, handle: unknown): void =>
    void program.send(message as Serializable, handle as SendHandle, ignoreFailure);
  const hangUp = (): void => void (program.connected && program.disconnect());
  process.on('message', down).on('disconnect', hangUp);
  program.on('message', (message, handle) => process.send?.(message, handle, {}, ignoreFailure));
  // With no listener, the channel no longer keeps us running.
  program.on('disconnect', () => process.off('message', down).off('disconnect', hangUp));
}
