// A page on any site can point a name of its own at this machine, and so read what listens here (DNS rebinding).
// Its requests then carry that name as their Host, so only names that are known to be ours are served.
import { isIP } from 'node:net';
import { hostname } from 'node:os';

/** Without its port or brackets, in lower case. Null for what is not a host. */
function nameOf(host: string): string | null {
  if (/[^\w.:[\]-]/.test(host) || !URL.canParse(`http://${host}`)) return null;
  return new URL(`http://${host}`).hostname.replace(/^\[|\]$|\.$/g, '');
}

export function isLoopback(name: string): boolean {
  return name === 'localhost' || name === '::1' || (isIP(name) === 4 && name.startsWith('127.'));
}

/** The port is not compared, since a tunnel or a container changes it. `ownNames` are those that the user gave. */
export function isOwnHost(host: string | undefined, address: string, ownNames: readonly string[]): boolean {
  const name = nameOf(host ?? '');
  if (name === null) return false;
  if (isLoopback(name) || ownNames.some((own) => nameOf(own) === name)) return true;
  // An address cannot be rebound, and behind a NAT ours is not known.
  return !isLoopback(address) && (isIP(name) !== 0 || name === hostname().toLowerCase());
}
