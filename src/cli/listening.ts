// The options of `watch` that `run --watch` has too.
import { InputError } from '../core/input-error.js';
import type { Listening } from '../node/watch/server.js';
import { type TextOption, textOption } from './command.js';

type Name = 'port' | 'host' | 'allow-host';

const LOOPBACK = '127.0.0.1';
const LAST_PORT = 65_535;

export function listeningOptions(defaultPort: string): Record<Name, TextOption> {
  return {
    port: textOption(`The port of the live page and /metrics. 0 takes a free one. By default, ${defaultPort}`),
    host: textOption(`The address to listen on, such as 0.0.0.0. By default, ${LOOPBACK}`),
    'allow-host': textOption('Other host names to answer to, with commas between them'),
  };
}

export function listeningOf(options: Partial<Record<Name, string>>, defaultPort: number): Listening {
  const { port = String(defaultPort), host = LOOPBACK, 'allow-host': names = '' } = options;
  if (!/^\d+$/.test(port) || Number(port) > LAST_PORT) {
    throw new InputError(`"${port}" is not a port. Write a number up to ${LAST_PORT}, or 0 for a free one`);
  }
  // Node takes an empty host for every address.
  if (host.trim() === '') throw new InputError('--host needs an address, such as 0.0.0.0');
  const allowedHosts = names.split(',').flatMap((name) => name.trim() || []);
  return { port: Number(port), host: host.replace(/^\[(.*)\]$/, '$1'), allowedHosts };
}
